#include "core/os/process_pipe_win32.h"

#include <random>
#include <utility>

namespace tidepool::os {
namespace {

constexpr DWORD kPipeBytes = 64 << 10;

// Random, so that no other program can take the name first.
std::wstring new_pipe_name() {
  std::random_device random;
  std::wstring name = LR"(\\.\pipe\tidepool)";
  for (int part = 0; part < 4; ++part) name += L'-' + std::to_wstring(random());
  return name;
}

}  // namespace

ChildPipe::ChildPipe(DWORD access) {
  const std::wstring name = new_pipe_name();
  // With no room in the pipe, a write to a channel ends only when the program has read all of it.
  const DWORD outbound = access == PIPE_ACCESS_DUPLEX ? 0 : kPipeBytes;
  own_end.reset(CreateNamedPipeW(name.c_str(),
                                 access | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                                 PIPE_REJECT_REMOTE_CLIENTS, 1, outbound, kPipeBytes, 0, nullptr));
  if (own_end.get() == INVALID_HANDLE_VALUE) throw win32_error("cannot create a pipe");

  // Some runtimes query or set the mode of their standard handles.
  DWORD rights = FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES;
  if ((access & PIPE_ACCESS_OUTBOUND) != 0) rights |= GENERIC_READ;
  if ((access & PIPE_ACCESS_INBOUND) != 0) rights |= GENERIC_WRITE;
  SECURITY_ATTRIBUTES inheritable{sizeof inheritable, nullptr, TRUE};
  child_end.reset(CreateFileW(name.c_str(), rights, 0, &inheritable, OPEN_EXISTING, 0, nullptr));
  if (child_end.get() == INVALID_HANDLE_VALUE) throw win32_error("cannot open a pipe");
}

PipeOperation::PipeOperation(const ChildPipe& pipe)
    : pipe_(pipe.own_end.get()), event_(CreateEventW(nullptr, TRUE, FALSE, nullptr)) {
  if (!event_) throw win32_error("cannot create an event");
  operation_.hEvent = event_.get();
}

// One that fails at once sets the event too, so that whoever waits sees the pipe close.
void PipeOperation::note_start(BOOL completed_at_once) {
  in_flight_ = completed_at_once || GetLastError() == ERROR_IO_PENDING;
  if (in_flight_) return;
  open_ = false;
  SetEvent(event());
}

bool PipeOperation::has_ended() const { return WaitForSingleObject(event(), 0) == WAIT_OBJECT_0; }

DWORD PipeOperation::finish() {
  DWORD moved = 0;
  if (in_flight_ && !GetOverlappedResult(pipe_, &operation_, &moved, TRUE)) {
    open_ = GetLastError() == ERROR_OPERATION_ABORTED;
    moved = 0;
  }
  in_flight_ = false;
  ResetEvent(event());
  return moved;
}

DWORD PipeOperation::cancel() {
  if (in_flight_) CancelIoEx(pipe_, &operation_);
  return finish();
}

void PipeOperation::close() {
  if (!open_) return;
  cancel();
  open_ = false;
}

void PipeWriter::start(std::string input) {
  finish();
  if (input.empty() || !open_) return;
  buffer_ = std::move(input);
  note_start(
      WriteFile(pipe_, buffer_.data(), static_cast<DWORD>(buffer_.size()), nullptr, &operation_));
}

bool PipeWriter::is_writing() {
  if (has_ended()) finish();
  return in_flight_;
}

HANDLE PipeReader::listen() {
  if (open_ && !in_flight_) {
    buffer_.resize(kPipeBytes);
    note_start(ReadFile(pipe_, buffer_.data(), kPipeBytes, nullptr, &operation_));
  }
  return event();
}

void PipeReader::advance(std::string& text) {
  if (has_ended()) text.append(buffer_, 0, finish());
}

void PipeReader::drain(std::string& text) {
  text.append(buffer_, 0, cancel());
  DWORD held = 0;
  if (!open_ || !PeekNamedPipe(pipe_, nullptr, 0, nullptr, &held, nullptr) || held == 0) return;
  if (buffer_.size() < held) buffer_.resize(held);
  note_start(ReadFile(pipe_, buffer_.data(), held, nullptr, &operation_));
  text.append(buffer_, 0, finish());
}

}  // namespace tidepool::os
