#include "runtime/kept_forms.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <new>

#include "base/error.h"
#include "base/platform.h"

namespace haft {
namespace {

// Guards every KeptForms. It is never held while a form is filled.
std::mutex mutex;
std::atomic<int64_t> kept_bytes{0};

bool HasRoomFor(int64_t bytes) {
  static const int64_t limit = platform::MemoryLimit() / 4;
  return kept_bytes + bytes <= limit;
}

}  // namespace

class KeptForms {
 public:
  struct Entry {
    FormKey key;
    KeptForm form;
  };

  KeptForms() = default;
  KeptForms(const KeptForms&) = delete;
  KeptForms& operator=(const KeptForms&) = delete;
  ~KeptForms() {
    for (const Entry& entry : entries_) kept_bytes -= entry.form.storage ? entry.form.storage.bytes() : 0;
  }

  // Null the first time, when it only notes the key, and for any key after the first few.
  Entry* Meet(const FormKey& key) {
    for (size_t i = 0; i < count_; i++) {
      if (entries_[i].key == key) return &entries_[i];
    }
    if (count_ < entries_.size()) entries_[count_++].key = key;
    return nullptr;
  }

 private:
  std::array<Entry, 4> entries_{};
  size_t count_ = 0;
};

KeptForm FindKeptForm(const Storage& weight, const FormKey& key, int64_t bytes, FunctionRef<KeptForm&> fill) {
  std::unique_lock lock(mutex);
  std::atomic<KeptForms*>& forms = weight.block().forms;
  if (forms == nullptr) forms = new (std::nothrow) KeptForms();
  KeptForms::Entry* entry = forms == nullptr ? nullptr : forms.load()->Meet(key);
  if (entry == nullptr) return {};
  if (entry->form.storage || !HasRoomFor(bytes)) return entry->form;
  lock.unlock();

  KeptForm form;
  try {
    form.storage = Storage::Allocate(bytes);
  } catch (const OutOfMemory&) {
    return {};
  }
  fill(form);

  // The entry is still there, as nothing frees or writes to a weight that a run is reading.
  lock.lock();
  if (!entry->form.storage) {
    entry->form = form;
    kept_bytes += bytes;
  }
  return form;
}

void DropKeptForms(Storage::Block& block) {
  if (block.forms != nullptr) delete block.forms.exchange(nullptr);
}

int64_t KeptFormBytes() {
  return kept_bytes;
}

}  // namespace haft
