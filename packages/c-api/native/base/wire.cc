#include "base/wire.h"

namespace haft {
namespace {

constexpr size_t kWordSize = 8;

size_t Padded(size_t size) {
  return (size + kWordSize - 1) / kWordSize * kWordSize;
}

}  // namespace

std::string_view BytesView(const void* bytes, size_t length) {
  if (length == 0) return "";
  return {static_cast<const char*>(NotNull(bytes, "The pointer to some bytes")), length};
}

std::string_view BytesView(const TF_Buffer* buffer) {
  NotNull(buffer, "The buffer");
  return BytesView(buffer->data, buffer->length);
}

char* Encoded::Extend(size_t size) {
  bytes_.append(size, '\0');
  return bytes_.data() + bytes_.size() - size;
}

void WriteInteger(Writer& writer, int64_t value) {
  std::memcpy(writer.Extend(sizeof value), &value, sizeof value);
}

void Write(Writer& writer, float value) {
  const double wide = value;
  std::memcpy(writer.Extend(sizeof wide), &wide, sizeof wide);
}

void Write(Writer& writer, std::string_view bytes) {
  if (bytes.size() > bytes.max_size()) FailInvalid("A length of " + std::to_string(bytes.size()) + " is too large.");
  Write(writer, bytes.size());
  bytes.copy(writer.Extend(Padded(bytes.size())), bytes.size());
}

void Write(Writer& writer, const char* text) {
  Write(writer, std::string_view(NotNull(text, "A name")));
}

void Write(Writer& writer, ShapeView shape) {
  if (shape.rank > kMaxRank) {
    FailInvalid("A shape has at most " + std::to_string(kMaxRank) + " axes, not " + std::to_string(shape.rank) + ".");
  }
  if (shape.rank < 0) return Write(writer, -1);
  Write(writer, Span(shape.dims, shape.rank));
}

void Write(Writer& writer, const Encoded& part) {
  part.bytes().copy(writer.Extend(part.bytes().size()), part.bytes().size());
}

int64_t Reader::Integer() {
  int64_t value = 0;
  std::memcpy(&value, Take(sizeof value), sizeof value);
  return value;
}

float Reader::Float() {
  double value = 0;
  std::memcpy(&value, Take(sizeof value), sizeof value);
  return static_cast<float>(value);
}

std::string_view Reader::Bytes() {
  const auto size = static_cast<size_t>(Integer());
  const char* bytes = Take(size);
  Take(Padded(size) - size);
  return {bytes, size};
}

bool Reader::Shape(Dims& dims) {
  const int64_t rank = Integer();
  dims.clear();
  for (int64_t axis = 0; axis < rank; axis++) dims.push_back(Integer());
  return rank >= 0;
}

const char* Reader::Take(size_t size) {
  if (size > rest_.size()) Fail(TF_INTERNAL, "A reply from Haft's runtime ended early.");
  const char* start = rest_.data();
  rest_.remove_prefix(size);
  return start;
}

}  // namespace haft
