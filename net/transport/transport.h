#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace tidepool::net {

// A stream of bytes to one client, in no particular format. Belongs to an I/O thread. No call
// blocks, and none calls the receiver before it returns.
class Transport {
 public:
  class Receiver {
   public:
    // Ends a read(). The bytes are valid during the call, and empty at the end of input.
    virtual void received(std::string_view bytes) = 0;

    // So many more bytes of a write() have gone.
    virtual void sent(std::size_t bytes) = 0;

    // unread_bytes() has changed, and there is nothing else to report.
    virtual void holding_changed() = 0;

    virtual void failed(std::string_view why) = 0;

    // If not, a read brings no more than about 2 KiB beyond unread_bytes().
    virtual bool wants_large_reads() const = 0;

   protected:
    ~Receiver() = default;
  };

  virtual ~Transport() = default;

  virtual void open(Receiver& receiver) = 0;

  // One at a time.
  virtual void read() = 0;

  // Returns how many bytes went at once, and keeps the rest. Only while it keeps none.
  virtual std::size_t write(std::string bytes) = 0;

  // The memory that it keeps for a write; zero once all has gone.
  virtual std::size_t unsent_bytes() const = 0;

  // The memory that it keeps for input that it cannot hand over yet.
  virtual std::size_t unread_bytes() const { return 0; }

  // What has gone to the system and not yet to the client's machine, if the system can say.
  virtual std::size_t undelivered_bytes() { return 0; }

  // The client sees the end after all that was written.
  virtual void end_output() = 0;

  // After end_output(): whether the client's machine has yet to acknowledge some of it.
  virtual bool is_delivering() = 0;

  virtual bool is_reset() = 0;

  // Zero turns it off.
  virtual void set_keepalive(std::chrono::milliseconds idle) = 0;

  // The receiver is not called again.
  virtual void close() = 0;
};

}  // namespace tidepool::net
