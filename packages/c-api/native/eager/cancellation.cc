#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "tensorflow/c/eager/c_api_experimental.h"

struct TFE_CancellationManager {
  enum Stage { kActive, kCancelling, kCancelled };

  std::mutex mutex;
  std::condition_variable finished;
  Stage stage = kActive;
  std::thread::id canceller;
  TFE_CancellationToken next_token = 0;
  std::map<TFE_CancellationToken, TFE_CancelCallback> callbacks;
};

namespace {

using Manager = TFE_CancellationManager;

bool IsAt(Manager* manager, Manager::Stage stage) {
  if (manager == nullptr) return false;
  const std::lock_guard lock(manager->mutex);
  return manager->stage == stage;
}

}  // namespace

Manager* TFE_NewCancellationManager() {
  return new Manager();
}

void TFE_DeleteCancellationManager(Manager* manager) {
  TFE_CancellationManagerStartCancel(manager);
  delete manager;
}

void TFE_CancellationManagerStartCancel(Manager* manager) {
  if (manager == nullptr) return;
  std::unique_lock lock(manager->mutex);
  if (manager->stage != Manager::kActive) return;
  manager->stage = Manager::kCancelling;
  manager->canceller = std::this_thread::get_id();
  // Nothing changes the callbacks from here on, and they may call the manager.
  lock.unlock();
  for (const auto& [token, each] : manager->callbacks) each.callback(each.context);
  lock.lock();
  manager->stage = Manager::kCancelled;
  manager->finished.notify_all();
}

bool TFE_CancellationManagerIsCancelling(Manager* manager) {
  return IsAt(manager, Manager::kCancelling);
}

bool TFE_CancellationManagerIsCancelled(Manager* manager) {
  return IsAt(manager, Manager::kCancelled);
}

TFE_CancellationToken TFE_CancellationManagerGetToken(Manager* manager) {
  if (manager == nullptr) return -1;
  const std::lock_guard lock(manager->mutex);
  return manager->next_token++;
}

bool TFE_CancellationManagerRegisterCallback(Manager* manager, TFE_CancellationToken token,
                                             const TFE_CancelCallback* callback, const char* /*name*/) {
  if (manager == nullptr || callback == nullptr || callback->callback == nullptr) return false;
  const std::lock_guard lock(manager->mutex);
  if (manager->stage != Manager::kActive) return false;
  manager->callbacks[token] = *callback;
  return true;
}

bool TFE_CancellationManagerTryDeregisterCallback(Manager* manager, TFE_CancellationToken token) {
  if (manager == nullptr) return false;
  const std::lock_guard lock(manager->mutex);
  if (manager->stage != Manager::kActive) return false;
  manager->callbacks.erase(token);
  return true;
}

bool TFE_CancellationManagerDeregisterCallback(Manager* manager, TFE_CancellationToken token) {
  if (manager == nullptr) return false;
  if (TFE_CancellationManagerTryDeregisterCallback(manager, token)) return true;
  // The caller may free what its callback uses as soon as this returns.
  std::unique_lock lock(manager->mutex);
  if (manager->canceller != std::this_thread::get_id()) {
    manager->finished.wait(lock, [&] { return manager->stage == Manager::kCancelled; });
  }
  return false;
}
