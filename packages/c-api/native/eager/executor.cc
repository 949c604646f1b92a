#include "eager/executor.h"

#include "eager/context.h"

using namespace haft;

Executor::Executor(bool is_async) : is_async(is_async) {
  // If the host has ended, every use of the executor says so.
  if (is_async) Guard(nullptr, [&] { remote = Remote(Ask("executor.new")); });
}

TFE_Executor* TFE_NewExecutor(bool is_async, bool /*enable_streaming_enqueue*/, int /*in_flight_nodes_limit*/) {
  return new TFE_Executor{std::make_shared<Executor>(is_async)};
}

void TFE_DeleteExecutor(TFE_Executor* executor) {
  delete executor;
}

bool TFE_ExecutorIsAsync(TFE_Executor* executor) {
  return executor != nullptr && executor->executor->is_async;
}

void TFE_ExecutorWaitForAllPendingNodes(TFE_Executor* executor, TF_Status* status) {
  Guard(status, [&] {
    if (TFE_ExecutorIsAsync(NotNull(executor, "The executor"))) Ask("executor.wait", executor->executor->remote);
  });
}

void TFE_ExecutorClearError(TFE_Executor* executor) {
  if (TFE_ExecutorIsAsync(executor)) Guard(nullptr, [&] { Ask("executor.clear", executor->executor->remote); });
}

void TFE_ContextSetExecutorForThread(TFE_Context* context, TFE_Executor* executor) {
  if (context != nullptr && executor != nullptr) context->SetThreadExecutor(executor->executor);
}

TFE_Executor* TFE_ContextGetExecutorForThread(TFE_Context* context) {
  return context == nullptr ? nullptr : new TFE_Executor{context->ThreadExecutor()};
}

void TFE_ContextAsyncWait(TFE_Context* context, TF_Status* status) {
  Guard(status, [&] {
    TF_Status first;
    for (const auto& executor : NotNull(context, "The context")->AsyncExecutors()) {
      Guard(first.code == TF_OK ? &first : nullptr, [&] { Ask("executor.wait", executor->remote); });
      Ask("executor.clear", executor->remote);
    }
    Check(first);
  });
}
