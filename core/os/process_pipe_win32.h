#pragma once

#include <string>
#include <string_view>

#include "core/os/handle_win32.h"

namespace tidepool::os {

// A pipe to or from a child, with one operation in flight on this side. It is a named pipe because
// an anonymous one cannot be waited on.
class ChildPipe {
 public:
  ChildPipe(const ChildPipe&) = delete;
  ChildPipe& operator=(const ChildPipe&) = delete;

  HANDLE child_end() const { return child_end_.get(); }

  // Set when the operation in flight has ended; never, once there are no more.
  HANDLE event() const { return event_.get(); }

 protected:
  enum class Direction { to_child, from_child };

  explicit ChildPipe(Direction direction);
  ~ChildPipe() { cancel(); }

  void note_start(BOOL completed_at_once);
  bool has_ended() const;

  // These wait for the operation in flight, if any, and return how many bytes it moved.
  DWORD finish();
  DWORD cancel();

  Handle own_end_, child_end_, event_;
  OVERLAPPED operation_{};
  bool in_flight_ = false;
  std::string buffer_;  // Here, so that it outlives the read that the destructor cancels.
};

class InputPipe : public ChildPipe {
 public:
  InputPipe() : ChildPipe(Direction::to_child) {}

  // Once the child has its end. `input` must outlive this.
  void start(std::string_view input);

  // Ends the child's input once all is written, or it has closed its end.
  void advance();
};

class OutputPipe : public ChildPipe {
 public:
  OutputPipe() : ChildPipe(Direction::from_child) {}

  // Once the child has its end.
  void start();

  // Appends what a finished read brought, and starts the next.
  void advance(std::string& text);

  // Appends all that was written so far, without waiting for writers to close their ends.
  void drain(std::string& text);

 private:
  void read();
};

}  // namespace tidepool::os
