// What the library needs to know of an op's declaration. It asks the host once for each op.

#pragma once

#include <string>
#include <vector>

namespace haft {

// The attributes that an input implies. A name is empty where there is none.
struct InputSchema {
  std::string type_attr;
  std::string count_attr;
  std::string type_list_attr;

  bool is_list() const { return !count_attr.empty() || !type_list_attr.empty(); }
};

struct OpSchema {
  std::vector<InputSchema> inputs;
  bool is_stateful;
};

// Null unless Haft can run an op of this name eagerly. The schema lasts for good.
const OpSchema* FindSchema(const char* op);

}  // namespace haft
