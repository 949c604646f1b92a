// Native values that JavaScript names by small integers.
//
// JavaScript frees a value explicitly. For one that it may drop instead, it has the table watch the owning object
// through a weak reference. Finalizers would wait for the event loop, so the table polls those references itself.

#pragma once

#include <napi.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "base/error.h"

namespace haft {

// `Value` is a counted reference that converts to false when it is empty.
template <class Value>
class HandleTable {
 public:
  explicit HandleTable(napi_env env) : env_(env) {}
  ~HandleTable() {
    for (const Watch& watch : watches_) napi_delete_reference(env_, watch.owner);
  }
  HandleTable(const HandleTable&) = delete;
  HandleTable& operator=(const HandleTable&) = delete;

  int32_t Add(Value value) {
    if (free_ids_.empty()) {
      entries_.push_back({std::move(value), kUnwatched});
      return static_cast<int32_t>(entries_.size() - 1);
    }
    const int32_t id = free_ids_.back();
    free_ids_.pop_back();
    entries_[id].value = std::move(value);
    return id;
  }

  // Valid until the next `Add`.
  const Value& Get(int32_t id) const {
    const bool exists = static_cast<size_t>(id) < entries_.size() && entries_[id].value;
    Require(exists, "buffers and executables that have not been released");
    return entries_[id].value;
  }

  void Remove(int32_t id) {
    Get(id);
    if (entries_[id].watch != kUnwatched) Unwatch(entries_[id].watch);
    entries_[id].value = Value();
    free_ids_.push_back(id);
  }

  // Removes `id` some time after `owner` has been collected. The collector is told of the `bytes` that this frees.
  void RemoveWith(int32_t id, const Napi::Object& owner, int64_t bytes) {
    Get(id);
    Require(entries_[id].watch == kUnwatched, "one owner for each handle");
    napi_ref reference = nullptr;
    Require(napi_create_reference(env_, owner, 0, &reference) == napi_ok, "an object as an owner");
    entries_[id].watch = watches_.size();
    watches_.push_back({reference, id, bytes + kBytesPerWatch});
    ReportExternalMemory(bytes + kBytesPerWatch);
    bytes_since_sweep_ += bytes + kBytesPerWatch;
    if (bytes_since_sweep_ >= static_cast<int64_t>(watches_.size()) * kBytesPerPoll) Sweep();
  }

  // Removes the values whose owners have been collected, and returns whether there were any.
  bool Sweep() {
    const size_t before = watches_.size();
    for (size_t i = before; i-- > 0;) {
      const Napi::HandleScope scope(env_);
      napi_value owner = nullptr;
      if (napi_get_reference_value(env_, watches_[i].owner, &owner) == napi_ok && owner == nullptr) {
        Remove(watches_[i].id);
      }
    }
    bytes_since_sweep_ = 0;
    return watches_.size() < before;
  }

  template <class Visitor>
  void ForEach(Visitor visit) const {
    for (const Entry& entry : entries_) {
      if (entry.value) visit(entry.value);
    }
  }

 private:
  static constexpr size_t kUnwatched = SIZE_MAX;
  // The bookkeeping of one value on both sides, generously, so that dropping tiny values also prompts a collection.
  static constexpr int64_t kBytesPerWatch = 1024;
  // Each reference is polled once for this many newly watched bytes, which bounds the time spent on sweeping.
  static constexpr int64_t kBytesPerPoll = 256;

  struct Entry {
    Value value;
    size_t watch;
  };

  struct Watch {
    napi_ref owner;
    int32_t id;
    int64_t bytes;
  };

  void Unwatch(size_t index) {
    const Watch watch = watches_[index];
    watches_[index] = watches_.back();
    entries_[watches_[index].id].watch = index;
    watches_.pop_back();
    entries_[watch.id].watch = kUnwatched;
    napi_delete_reference(env_, watch.owner);
    ReportExternalMemory(-watch.bytes);
  }

  void ReportExternalMemory(int64_t change) {
    int64_t total = 0;
    napi_adjust_external_memory(env_, change, &total);
  }

  napi_env env_;
  std::vector<Entry> entries_;
  std::vector<int32_t> free_ids_;
  std::vector<Watch> watches_;
  int64_t bytes_since_sweep_ = 0;
};

}  // namespace haft
