#include "core/os/process_pipe_win32.h"

#include <random>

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

ChildPipe::ChildPipe(Direction direction) : event_(CreateEventW(nullptr, TRUE, FALSE, nullptr)) {
  if (!event_) throw win32_error("cannot create an event");
  operation_.hEvent = event_.get();

  const bool outbound = direction == Direction::to_child;
  const std::wstring name = new_pipe_name();
  own_end_.reset(CreateNamedPipeW(name.c_str(),
                                  (outbound ? PIPE_ACCESS_OUTBOUND : PIPE_ACCESS_INBOUND) |
                                      FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                                  PIPE_REJECT_REMOTE_CLIENTS, 1, kPipeBytes, kPipeBytes, 0,
                                  nullptr));
  if (own_end_.get() == INVALID_HANDLE_VALUE) throw win32_error("cannot create a pipe");

  // Some runtimes query or set the mode of their standard handles.
  const DWORD access =
      outbound ? GENERIC_READ | FILE_WRITE_ATTRIBUTES : GENERIC_WRITE | FILE_READ_ATTRIBUTES;
  SECURITY_ATTRIBUTES inheritable{sizeof inheritable, nullptr, TRUE};
  child_end_.reset(CreateFileW(name.c_str(), access, 0, &inheritable, OPEN_EXISTING, 0, nullptr));
  if (child_end_.get() == INVALID_HANDLE_VALUE) throw win32_error("cannot open a pipe");
}

void ChildPipe::note_start(BOOL completed_at_once) {
  in_flight_ = completed_at_once || GetLastError() == ERROR_IO_PENDING;
  if (!in_flight_) ResetEvent(event());
}

bool ChildPipe::has_ended() const { return WaitForSingleObject(event(), 0) == WAIT_OBJECT_0; }

DWORD ChildPipe::finish() {
  if (!in_flight_) return 0;
  DWORD moved = 0;
  const BOOL succeeded = GetOverlappedResult(own_end_.get(), &operation_, &moved, TRUE);
  in_flight_ = false;
  ResetEvent(event());
  return succeeded ? moved : 0;
}

DWORD ChildPipe::cancel() {
  if (in_flight_) CancelIoEx(own_end_.get(), &operation_);
  return finish();
}

void InputPipe::start(std::string_view input) {
  child_end_.reset();
  if (!input.empty()) {
    const auto size = static_cast<DWORD>(input.size());
    note_start(WriteFile(own_end_.get(), input.data(), size, nullptr, &operation_));
  }
  if (!in_flight_) own_end_.reset();
}

void InputPipe::advance() {
  if (!has_ended()) return;
  finish();
  own_end_.reset();
}

void OutputPipe::start() {
  child_end_.reset();
  buffer_.resize(kPipeBytes);
  read();
}

// After the last writer has gone, this fails at once and leaves nothing in flight.
void OutputPipe::read() {
  note_start(ReadFile(own_end_.get(), buffer_.data(), kPipeBytes, nullptr, &operation_));
}

void OutputPipe::advance(std::string& text) {
  if (!has_ended()) return;
  text.append(buffer_, 0, finish());
  read();
}

void OutputPipe::drain(std::string& text) {
  text.append(buffer_, 0, cancel());
  DWORD held = 0;
  if (!PeekNamedPipe(own_end_.get(), nullptr, 0, nullptr, &held, nullptr) || held == 0) return;
  buffer_.resize(held);
  note_start(ReadFile(own_end_.get(), buffer_.data(), held, nullptr, &operation_));
  text.append(buffer_, 0, finish());
}

}  // namespace tidepool::os
