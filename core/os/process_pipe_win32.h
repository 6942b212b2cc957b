#pragma once

#include <string>

#include "core/os/handle_win32.h"

namespace tidepool::os {

// A pipe to or from a child. It is a named one because an anonymous one cannot be waited on.
struct ChildPipe {
  // One of the PIPE_ACCESS_ values, as this side sees it.
  explicit ChildPipe(DWORD access);

  Handle own_end, child_end;
};

// One read or write at a time, on a pipe that outlives this. Windows cancels an operation when the
// thread that started it ends.
class PipeOperation {
 public:
  explicit PipeOperation(const ChildPipe& pipe);
  PipeOperation(const PipeOperation&) = delete;
  PipeOperation& operator=(const PipeOperation&) = delete;
  ~PipeOperation() { cancel(); }

  // Set when the operation in flight has ended; never while there is none.
  HANDLE event() const { return event_.get(); }

  bool is_open() const { return open_; }

  // Leaves the pipe alone from now on.
  void close();

 protected:
  void note_start(BOOL completed_at_once);
  bool has_ended() const;

  // These wait for the operation in flight, if any, and return how many bytes it moved.
  DWORD finish();
  DWORD cancel();

  HANDLE pipe_;
  Handle event_;
  OVERLAPPED operation_{};
  bool in_flight_ = false;
  bool open_ = true;    // Until the other end is seen to be closed.
  std::string buffer_;  // Here, so that it outlives the operation that the destructor cancels.
};

class PipeWriter : public PipeOperation {
 public:
  using PipeOperation::PipeOperation;

  void start(std::string input);
  bool is_writing();

  // As of the last call of either of the above.
  bool is_idle() const { return open_ && !in_flight_; }
};

class PipeReader : public PipeOperation {
 public:
  using PipeOperation::PipeOperation;

  // Starts a read unless one is in flight, and returns the event to wait on.
  HANDLE listen();

  // Appends what a finished read brought.
  void advance(std::string& text);

  // Appends all that was written so far, and leaves no read in flight.
  void drain(std::string& text);
};

}  // namespace tidepool::os
