#pragma once

#include <string>
#include <string_view>

#include "core/pool/progress.h"
#include "tidepool/handler.h"

namespace tidepool::net {

// How a protocol puts the end of a request on the wire. It has no state, since workers use it too.
class ReplyEncoding {
 public:
  virtual void write(const Reply& reply, const std::string& content_type,
                     core::Progress& progress) const = 0;
  virtual void append(std::string& wire, const Reply& reply,
                      const std::string& content_type) const = 0;
  virtual void append_error(std::string& wire, std::string_view code,
                            std::string_view why) const = 0;

 protected:
  ~ReplyEncoding() = default;
};

}  // namespace tidepool::net
