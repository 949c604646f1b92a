#pragma once

#include "base/attrs.h"
#include "base/schema.h"
#include "eager/context.h"
#include "eager/handle.h"

// With the name, it is also the value of an attribute that holds a function.
struct TFE_OpAttrs {
  std::string op_name;
  haft::Attrs values{haft::Attrs::kIgnoreRepeats};
};

struct TFE_Op {
  explicit TFE_Op(TFE_Context* context) : context(context) {}

  const std::string& name() const { return attrs.op_name; }

  // Drops all earlier state, unless it throws.
  void Reset(const char* op_name, const char* device);
  void AddInput(TFE_TensorHandle* input);
  // Gives the number of outputs that it wrote.
  int Execute(haft::Span<TFE_TensorHandle*> outputs);

  TFE_Context* const context;
  TFE_OpAttrs attrs;
  std::vector<haft::HandlePtr> inputs;
  std::shared_ptr<const haft::DeviceRequest> request;
  std::shared_ptr<haft::Executor> executor;
  TFE_CancellationManager* cancellation = nullptr;
  // The schema by which inputs imply attributes, or null if they do not, and the declared input that comes next.
  const haft::OpSchema* inferring_by = nullptr;
  size_t next_input = 0;
};

namespace haft {

TFE_Op& OpOf(const TFE_Op* op);

void Write(Writer& writer, const TFE_OpAttrs& attrs);

}  // namespace haft
