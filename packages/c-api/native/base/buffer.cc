#include <cstdlib>
#include <memory>
#include <new>

#include "base/wire.h"

namespace haft {

void FillBuffer(TF_Buffer* buffer, std::string_view bytes) {
  if (NotNull(buffer, "The buffer")->data != nullptr) FailInvalid("The buffer to write to must be empty.");
  // The zero at the end lets text be used as it is.
  auto* copy = static_cast<char*>(std::malloc(bytes.size() + 1));
  if (copy == nullptr) throw std::bad_alloc();
  copy[bytes.copy(copy, bytes.size())] = '\0';
  *buffer = {copy, bytes.size(), [](void* data, size_t) { std::free(data); }};
}

}  // namespace haft

TF_Buffer* TF_NewBuffer() {
  return new TF_Buffer();
}

TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length) {
  return haft::Guard(nullptr, nullptr, [&] {
    auto buffer = std::make_unique<TF_Buffer>();
    haft::FillBuffer(buffer.get(), haft::BytesView(bytes, length));
    return buffer.release();
  });
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer == nullptr) return;
  if (buffer->data_deallocator != nullptr) buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  delete buffer;
}

TF_Buffer TF_GetBuffer(TF_Buffer* buffer) {
  return buffer == nullptr ? TF_Buffer() : *buffer;
}
