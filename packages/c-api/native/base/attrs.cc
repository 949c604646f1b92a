#include "base/attrs.h"

#include "channel/call.h"

namespace haft {

void Write(Writer& writer, BytesValue value) {
  Write(writer, BytesView(value.bytes, value.length));
}

void Write(Writer& writer, BytesList list) {
  const Span values(list.values, list.count);
  const Span lengths(list.lengths, list.count);
  Write(writer, list.count);
  for (int i = 0; i < list.count; i++) Write(writer, BytesView(values[i], lengths[i]));
}

void Write(Writer& writer, ShapeList list) {
  const Span dims(list.dims, list.count);
  const Span ranks(list.ranks, list.count);
  Write(writer, list.count);
  for (int i = 0; i < list.count; i++) Write(writer, ShapeView{dims[i], ranks[i]});
}

void Write(Writer& writer, FunctionName function) {
  Write(writer, function.name);
  Write(writer, Attrs(Attrs::kIgnoreRepeats));
}

void Write(Writer& writer, const Attrs& attrs) {
  Check(attrs.failure_);
  Write(writer, attrs.entries_.size());
  for (const Attrs::Entry& entry : attrs.entries_) {
    Write(writer, std::string_view(entry.name));
    Write(writer, entry.value);
  }
}

void Attrs::SetAll(const Attrs& others) {
  if (&others == this) return;
  if (failure_.code == TF_OK) failure_ = others.failure_;
  for (const Entry& entry : others.entries_) Add(entry);
}

Attrs::Entry Attrs::Start(const char* name, int kind, bool is_list) {
  Entry entry = {NotNull(name, "The name of an attribute"), {}};
  Write(entry.value, kind);
  Write(entry.value, is_list);
  return entry;
}

void Attrs::Add(Entry entry) {
  for (const Entry& earlier : entries_) {
    if (repeats_ == kIgnoreRepeats && earlier.name == entry.name) return;
  }
  entries_.push_back(std::move(entry));
}

void CheckProto(const char* message, BytesValue proto) {
  Ask("proto.check", message, proto);
}

}  // namespace haft
