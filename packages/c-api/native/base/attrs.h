// The attributes of an op or a node that is being put together, already spelt for the host, which checks them.

#pragma once

#include "base/wire.h"
#include "tensorflow/c/tf_attrtype.h"

namespace haft {

// Beyond TF_AttrType: values that come as encoded protocol buffers.
enum EncodedKind { kAttrValueProto = TF_ATTR_FUNC + 1, kShapeProto };

// Views of a caller's values, which are checked as they are written.
struct BytesValue {
  const void* bytes;
  size_t length;
};

struct BytesList {
  const void* const* values;
  const size_t* lengths;
  int count;
};

struct ShapeList {
  const int64_t* const* dims;
  const int* ranks;
  int count;
};

// Where a value is a function with no attributes.
struct FunctionName {
  BytesValue name;
};

template <typename T>
struct ValueList {
  const T* values;
  int count;
};

void Write(Writer& writer, BytesValue value);
void Write(Writer& writer, BytesList list);
void Write(Writer& writer, ShapeList list);
void Write(Writer& writer, FunctionName function);

template <typename T>
void Write(Writer& writer, ValueList<T> list) {
  Write(writer, Span(list.values, list.count));
}

class Attrs {
 public:
  // What to do with a second value for a name. If it is kept, the host decides.
  enum Repeats { kIgnoreRepeats, kKeepRepeats };

  explicit Attrs(Repeats repeats) : repeats_(repeats) {}

  // A failure goes to `status`. Where there is none, it is kept, and thrown when the attributes are written.
  template <typename T>
  void Set(const char* name, int kind, const T& value, TF_Status* status = nullptr) noexcept {
    Put(name, kind, false, value, status);
  }

  template <typename T>
  void SetList(const char* name, int kind, const T& list, TF_Status* status = nullptr) noexcept {
    Put(name, kind, true, list, status);
  }

  void SetAll(const Attrs& others);

  friend void Write(Writer& writer, const Attrs& attrs);

 private:
  struct Entry {
    std::string name;
    Encoded value;
  };

  template <typename T>
  void Put(const char* name, int kind, bool is_list, const T& value, TF_Status* status) noexcept {
    try {
      Entry entry = Start(name, kind, is_list);
      Write(entry.value, value);
      Add(std::move(entry));
      ReportSuccess(status);
    } catch (...) {
      ReportFailure(status != nullptr ? status : &failure_);
    }
  }

  static Entry Start(const char* name, int kind, bool is_list);
  void Add(Entry entry);

  Repeats repeats_;
  std::vector<Entry> entries_;
  TF_Status failure_;
};

// For the API's setters, whose op or description may be null. `AttrsOf` finds its attributes.
template <typename Owner, typename T>
void SetAttr(Owner* owner, const char* name, int kind, const T& value, TF_Status* status = nullptr) {
  if (owner == nullptr) return TF_SetStatus(status, TF_INVALID_ARGUMENT, "The op is null.");
  AttrsOf(*owner).Set(name, kind, value, status);
}

template <typename Owner, typename T>
void SetAttrList(Owner* owner, const char* name, int kind, const T& list, TF_Status* status = nullptr) {
  if (owner == nullptr) return TF_SetStatus(status, TF_INVALID_ARGUMENT, "The op is null.");
  AttrsOf(*owner).SetList(name, kind, list, status);
}

// Throws INVALID_ARGUMENT unless the bytes are a protocol buffer of the type `message`.
void CheckProto(const char* message, BytesValue proto);

}  // namespace haft
