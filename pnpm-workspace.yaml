packages:
  - packages/*
  - examples/*
  - tools/*
# So that `npx haft-config` works in the checkout, whose root may not depend on a workspace package.
publicHoistPattern:
  - "@haft/c-api"
