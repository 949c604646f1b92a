// How values are spelt in messages to and from the host; src/host/wire.ts is the other side.
//
// Every field is a multiple of 8 bytes long. An integer of any type is an int64, and a float is a double. Bytes are
// their count and then themselves, padded, and a list is its count and then its elements.

#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "tensorflow/c/tf_buffer.h"

namespace haft {

using Dims = std::vector<int64_t>;

constexpr int kMaxRank = 254;

// A caller's array.
template <typename T>
class Span {
 public:
  Span(T* elements, long long count) : elements_(elements), size_(count) {
    if (count < 0) FailInvalid("A list cannot have " + std::to_string(count) + " elements.");
    if (count > 0) NotNull(elements, "A list with elements");
  }

  T* begin() const { return elements_; }
  T* end() const { return elements_ + size_; }
  size_t size() const { return size_; }
  T& operator[](size_t index) const { return elements_[index]; }

 private:
  T* elements_;
  size_t size_;
};

// A caller's shape. A negative rank is unknown.
struct ShapeView {
  const int64_t* dims;
  int rank;
};

// A caller's bytes.
std::string_view BytesView(const void* bytes, size_t length);
std::string_view BytesView(const TF_Buffer* buffer);

// Puts a copy of the bytes in a caller's buffer, which must be empty.
void FillBuffer(TF_Buffer* buffer, std::string_view bytes);

// Copies as many elements as fit in a caller's array.
template <typename T>
void CopyOut(const std::vector<T>& elements, T* target, int room) {
  const Span<T> span(target, room);
  for (size_t i = 0; i < span.size() && i < elements.size(); i++) span[i] = elements[i];
}

class Writer {
 public:
  // Adds `size` bytes to the message, and says where they are until the next call.
  virtual char* Extend(size_t size) = 0;

 protected:
  ~Writer() = default;
};

// A part of a message that is made ahead of time.
class Encoded final : public Writer {
 public:
  char* Extend(size_t size) override;
  std::string_view bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

void WriteInteger(Writer& writer, int64_t value);
void Write(Writer& writer, float value);
void Write(Writer& writer, std::string_view bytes);
void Write(Writer& writer, const char* text);
void Write(Writer& writer, ShapeView shape);
void Write(Writer& writer, const Encoded& part);

template <typename T, typename = std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>>>
void Write(Writer& writer, T value) {
  WriteInteger(writer, static_cast<int64_t>(value));
}

template <typename T>
void Write(Writer& writer, Span<T> list) {
  Write(writer, list.size());
  for (const auto& element : list) Write(writer, element);
}

template <typename T>
void Write(Writer& writer, const std::vector<T>& list) {
  Write(writer, Span(list.data(), list.size()));
}

// Reads a message from the host, and checks that it stays within it.
class Reader {
 public:
  explicit Reader(std::string_view message) : rest_(message) {}

  int64_t Integer();
  int Int() { return static_cast<int>(Integer()); }
  float Float();
  // A view of the message.
  std::string_view Bytes();
  std::string Text() { return std::string(Bytes()); }
  // Returns false for an unknown rank.
  bool Shape(Dims& dims);

  template <typename ReadElement>
  auto List(ReadElement read) {
    std::vector<decltype(read())> list;
    for (int64_t left = Integer(); left > 0; left--) list.push_back(read());
    return list;
  }

 private:
  const char* Take(size_t size);

  std::string_view rest_;
};

}  // namespace haft
