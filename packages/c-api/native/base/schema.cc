#include "base/schema.h"

#include <map>
#include <mutex>

#include "channel/call.h"
#include "tensorflow/c/c_api_experimental.h"

namespace haft {
namespace {

struct SchemaCache {
  std::mutex mutex;
  std::map<std::string, OpSchema, std::less<>> schemas;
};

const OpSchema& RequireSchema(const char* op) {
  const OpSchema* schema = FindSchema(op);
  if (schema == nullptr) Fail(TF_NOT_FOUND, "There is no op named '" + std::string(op) + "'.");
  return *schema;
}

}  // namespace

const OpSchema* FindSchema(const char* op) {
  static SchemaCache& cache = *new SchemaCache();
  const std::string_view name = NotNull(op, "The name of the op");
  {
    const std::lock_guard lock(cache.mutex);
    const auto found = cache.schemas.find(name);
    if (found != cache.schemas.end()) return &found->second;
  }
  Reply reply = Ask("op.schema", name);
  if (reply.Integer() == 0) return nullptr;
  OpSchema schema = {reply.List([&] {
                       return InputSchema{reply.Text(), reply.Text(), reply.Text()};
                     }),
                     reply.Integer() != 0};
  const std::lock_guard lock(cache.mutex);
  return &cache.schemas.emplace(name, std::move(schema)).first->second;
}

}  // namespace haft

using namespace haft;

TF_Buffer* TF_GetAllOpList() {
  TF_Buffer* buffer = TF_NewBuffer();
  Guard(nullptr, [&] { FillBuffer(buffer, Ask("op.list").Bytes()); });
  return buffer;
}

int TF_OpIsStateful(const char* op_type, TF_Status* status) {
  return Guard(status, false, [&] { return RequireSchema(op_type).is_stateful; }) ? 1 : 0;
}

const char* TF_GetNumberAttrForOpListInput(const char* op_type, int input_index, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    const OpSchema& schema = RequireSchema(op_type);
    CheckIndex(input_index, schema.inputs.size(), "declared inputs");
    const std::string& name = schema.inputs[input_index].count_attr;
    if (name.empty()) Fail(TF_NOT_FOUND, "No attribute of " + std::string(op_type) + " counts that input.");
    return name.c_str();
  });
}
