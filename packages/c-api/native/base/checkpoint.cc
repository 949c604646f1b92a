#include <algorithm>

#include "base/tensor.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace haft;

struct TF_CheckpointReader {
  struct Entry {
    std::string name;
    TF_DataType type;
    Dims dims;
  };

  Remote remote;
  // Sorted by name.
  std::vector<Entry> entries;
};

namespace {

using Entry = TF_CheckpointReader::Entry;

const Entry* Find(const TF_CheckpointReader* reader, const char* name) {
  if (reader == nullptr || name == nullptr) return nullptr;
  const auto found = std::partition_point(reader->entries.begin(), reader->entries.end(),
                                          [&](const Entry& entry) { return entry.name < name; });
  return found != reader->entries.end() && found->name == name ? &*found : nullptr;
}

Entry ReadEntry(Reader& reader) {
  Entry entry = {reader.Text(), static_cast<TF_DataType>(reader.Integer()), {}};
  reader.Shape(entry.dims);
  return entry;
}

}  // namespace

TF_CheckpointReader* TF_NewCheckpointReader(const char* prefix, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    Reply reply = Ask("checkpoint.open", AbsolutePath(prefix));
    return new TF_CheckpointReader{Remote(reply), reply.List([&] { return ReadEntry(reply); })};
  });
}

void TF_DeleteCheckpointReader(TF_CheckpointReader* reader) {
  delete reader;
}

int TF_CheckpointReaderSize(TF_CheckpointReader* reader) {
  return reader == nullptr ? 0 : static_cast<int>(reader->entries.size());
}

const char* TF_CheckpointReaderGetVariable(TF_CheckpointReader* reader, int index) {
  const bool exists = reader != nullptr && index >= 0 && index < TF_CheckpointReaderSize(reader);
  return exists ? reader->entries[index].name.c_str() : nullptr;
}

int TF_CheckpointReaderHasTensor(TF_CheckpointReader* reader, const char* name) {
  return Find(reader, name) == nullptr ? 0 : 1;
}

TF_DataType TF_CheckpointReaderGetVariableDataType(TF_CheckpointReader* reader, const char* name) {
  const Entry* entry = Find(reader, name);
  return entry == nullptr ? TF_DataType() : entry->type;
}

int TF_CheckpointReaderGetVariableNumDims(TF_CheckpointReader* reader, const char* name) {
  const Entry* entry = Find(reader, name);
  return entry == nullptr ? -1 : static_cast<int>(entry->dims.size());
}

void TF_CheckpointReaderGetVariableShape(TF_CheckpointReader* reader, const char* name, int64_t* dims, int num_dims,
                                         TF_Status* status) {
  Guard(status, [&] {
    const Entry* entry = Find(NotNull(reader, "The reader"), NotNull(name, "The name"));
    if (entry == nullptr) Fail(TF_NOT_FOUND, "The checkpoint has no key '" + std::string(name) + "'.");
    if (static_cast<int>(entry->dims.size()) != num_dims) {
      FailInvalid("'" + entry->name + "' has " + std::to_string(entry->dims.size()) + " axes, not " +
                  std::to_string(num_dims) + ".");
    }
    CopyOut(entry->dims, dims, num_dims);
  });
}

TF_Tensor* TF_CheckpointReaderGetTensor(TF_CheckpointReader* reader, const char* name, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    return new TF_Tensor(Ask("checkpoint.read", NotNull(reader, "The reader")->remote, name).Read(ReadTensor));
  });
}
