#include <cerrno>
#include <exception>
#include <new>
#include <stdexcept>
#include <system_error>

#include "base/error.h"
#include "tensorflow/c/c_api_experimental.h"

namespace haft {
namespace {

struct IoCode {
  TF_Code code;
  std::vector<int> error_numbers;
};

TF_Code CodeOfErrorNumber(int error_number) {
  const IoCode codes[] = {
      {TF_OK, {0}},
      {TF_CANCELLED, {ECANCELED}},
      {TF_INVALID_ARGUMENT,
       {E2BIG, EDESTADDRREQ, EDOM, EFAULT, EILSEQ, EINVAL, ENAMETOOLONG, ENOPROTOOPT, ENOSTR, ENOTSOCK, ENOTTY,
        EPROTOTYPE, ESPIPE}},
      {TF_DEADLINE_EXCEEDED, {ETIME, ETIMEDOUT}},
      {TF_NOT_FOUND, {ENODEV, ENOENT, ENXIO, ESRCH}},
      {TF_ALREADY_EXISTS, {EADDRNOTAVAIL, EALREADY, EEXIST}},
      {TF_PERMISSION_DENIED, {EACCES, EPERM, EROFS}},
      {TF_RESOURCE_EXHAUSTED, {EDQUOT, EMFILE, EMLINK, ENFILE, ENOBUFS, ENODATA, ENOMEM, ENOSPC, ENOSR, EUSERS}},
      {TF_FAILED_PRECONDITION,
       {EADDRINUSE, EBADF, EBUSY, ECHILD, EISCONN, EISDIR, ENOTBLK, ENOTCONN, ENOTDIR, ENOTEMPTY, EPIPE, ESHUTDOWN,
        ETXTBSY}},
      {TF_ABORTED, {EDEADLK, ESTALE}},
      {TF_OUT_OF_RANGE, {EFBIG, EOVERFLOW, ERANGE}},
      {TF_UNIMPLEMENTED, {EAFNOSUPPORT, ENOSYS, ENOTSUP, EPFNOSUPPORT, EPROTONOSUPPORT, ESOCKTNOSUPPORT, EXDEV}},
      {TF_UNAVAILABLE,
       {EAGAIN, ECONNABORTED, ECONNREFUSED, ECONNRESET, EHOSTDOWN, EHOSTUNREACH, EINTR, ENETDOWN, ENETRESET,
        ENETUNREACH, ENOLCK, ENOLINK, ENONET}},
  };
  for (const IoCode& entry : codes) {
    for (const int each : entry.error_numbers) {
      if (each == error_number) return entry.code;
    }
  }
  return TF_UNKNOWN;
}

}  // namespace

void Fail(TF_Code code, std::string message) {
  throw Error{{code, std::move(message), {}}};
}

void FailInvalid(std::string message) {
  Fail(TF_INVALID_ARGUMENT, std::move(message));
}

void FailNull(const char* what) {
  FailInvalid(std::string(what) + " is null.");
}

void Check(const TF_Status& status) {
  if (status.code != TF_OK) throw Error{status};
}

void CheckIndex(long long index, size_t size, const char* what) {
  if (index >= 0 && static_cast<size_t>(index) < size) return;
  FailInvalid("The index " + std::to_string(index) + " is out of range: there are " + std::to_string(size) + " " +
              what + ".");
}

void ReportFailure(TF_Status* status) noexcept {
  if (status == nullptr) return;
  try {
    throw;
  } catch (Error& error) {
    *status = std::move(error.status);
  } catch (const std::bad_alloc&) {
    TF_SetStatus(status, TF_RESOURCE_EXHAUSTED, "Out of memory.");
  } catch (const std::exception& error) {
    TF_SetStatus(status, TF_INTERNAL, error.what());
  } catch (...) {
    TF_SetStatus(status, TF_UNKNOWN, "A callback threw an exception.");
  }
}

void ReportSuccess(TF_Status* status) noexcept {
  if (status != nullptr && status->code != TF_OK) *status = {};
}

}  // namespace haft

TF_Status* TF_NewStatus() {
  return new TF_Status();
}

void TF_DeleteStatus(TF_Status* status) {
  delete status;
}

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  if (status != nullptr) *status = {code, code == TF_OK || message == nullptr ? "" : message, {}};
}

void TF_SetStatusFromIOError(TF_Status* status, int error_number, const char* context) {
  const std::string reason = std::generic_category().message(error_number);
  const std::string message = context == nullptr ? reason : context + ("; " + reason);
  TF_SetStatus(status, haft::CodeOfErrorNumber(error_number), message.c_str());
}

void TF_MakeInternalErrorStatus(TF_Status* status, const char* message) {
  TF_SetStatus(status, TF_INTERNAL, message);
}

TF_Code TF_GetCode(const TF_Status* status) {
  return status == nullptr ? TF_INVALID_ARGUMENT : status->code;
}

const char* TF_Message(const TF_Status* status) {
  return status == nullptr ? "The status is null." : status->message.c_str();
}

void TF_SetPayload(TF_Status* status, const char* key, const char* value) {
  if (status == nullptr || status->code == TF_OK || key == nullptr || value == nullptr) return;
  for (auto& payload : status->payloads) {
    if (payload.first != key) continue;
    payload.second = value;
    return;
  }
  status->payloads.emplace_back(key, value);
}

void TF_ForEachPayload(const TF_Status* status, TF_PayloadVisitor visitor, void* capture) {
  if (status == nullptr || visitor == nullptr) return;
  for (const auto& [key, value] : status->payloads) visitor(key.c_str(), value.c_str(), capture);
}
