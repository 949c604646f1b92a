/** A command line that cannot be right, for a reason that the argument parser cannot see. */
export class UsageError extends Error {}
