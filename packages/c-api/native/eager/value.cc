#include "eager/value.h"

namespace haft {
namespace {

constexpr size_t kSmallBytes = size_t{1} << 18;

}  // namespace

Value::Value(const TF_Tensor& tensor)
    : type_(tensor.type), dims_(tensor.dims), local_(tensor), may_have_changed_(true) {}

Value::Value(Reader& reply) : type_(static_cast<TF_DataType>(reply.Integer())) {
  is_pending_ = !reply.Shape(dims_);
  remote_ = Remote(reply);
  NoteSize();
}

const Dims& Value::dims() {
  const std::lock_guard lock(mutex_);
  if (is_pending_) Ask("value.shape", remote_).Shape(dims_);
  is_pending_ = false;
  return dims_;
}

TF_Tensor Value::Share() {
  const std::lock_guard lock(mutex_);
  return Download();
}

void* Value::Expose() {
  const std::lock_guard lock(mutex_);
  is_exposed_ = true;
  return Download().storage->data;
}

void Value::CheckStatus() {
  const std::lock_guard lock(mutex_);
  if (is_pending_) Ask("value.status", remote_);
}

int64_t Value::Upload() {
  const std::lock_guard lock(mutex_);
  if (!may_have_changed_ || !local_) return remote_.id();
  const bool is_reachable = is_exposed_ || local_->storage->is_foreign || local_->storage.use_count() > 1;
  const size_t fingerprint = Fingerprint(*local_);
  if (remote_.id() == 0) {
    remote_ = Remote(Ask("value.new", &*local_));
    NoteSize();
  } else if (fingerprint != fingerprint_) {
    Ask("value.replace", remote_, &*local_);
  }
  fingerprint_ = fingerprint;
  may_have_changed_ = is_reachable;
  return remote_.id();
}

const TF_Tensor& Value::Download() {
  if (!local_) {
    local_ = Ask("value.read", remote_).Read(ReadTensor);
    fingerprint_ = Fingerprint(*local_);
    if (is_pending_) dims_ = local_->dims;
    is_pending_ = false;
  }
  may_have_changed_ = true;
  return *local_;
}

void Value::NoteSize() {
  if (ByteSize(type_, dims_) <= kSmallBytes) remote_.MarkSmall();
}

}  // namespace haft
