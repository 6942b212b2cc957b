#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/pool/packet.h"
#include "net/routing/server_settings.h"
#include "net/session/reply_encoding.h"
#include "net/session/sender.h"

namespace tidepool::net {

// Consecutive requests for the same pool, and with the same key.
struct RequestList {
  // What neighbours mostly have in common.
  struct Kind {
    const Route* route;
    const ReplyEncoding* encoding;  // Null for an echo, which has no handler and no way to refuse.
    bool sent_as_data;

    bool operator==(const Kind&) const = default;
  };

  // Small, since every one crosses to another core.
  struct Entry {
    std::uint32_t begin, size;  // Of its argument, in the text.
    std::uint32_t kind;
  };

  // Any one of them.
  const Route& route() const { return *kinds.front().route; }

  void clear() {
    kinds.clear();
    entries.clear();
    text.clear();
  }

  std::vector<Kind> kinds;
  std::vector<Entry> entries;
  std::string text;
  const Key* key = nullptr;
};

class RequestPacket final : public core::Packet {
 public:
  // The settings own the routes, and must be those that the requests arrived under.
  RequestPacket(RequestList requests, std::shared_ptr<const ServerSettings> settings,
                const Sender& sender, std::uint64_t first_number);

  std::uint64_t first_number() const { return first_number_; }
  std::size_t size() const { return requests_.entries.size(); }
  std::size_t bytes() const;
  core::Executor& pool() const { return *requests_.route().pool; }

  void run(std::size_t first, std::size_t count, const std::stop_token& stop,
           core::Progress& progress) noexcept override;
  std::size_t startable() const noexcept override;

  // The errors that take the place of these requests' replies.
  std::string errors(std::size_t first, std::size_t count, core::Fate fate) const;

 private:
  core::Outcome run_one(std::size_t index, Request& request, core::Progress& progress) const;

  const RequestList requests_;
  const std::shared_ptr<const ServerSettings> settings_;
  const Sender& sender_;
  const std::uint64_t first_number_;
};

}  // namespace tidepool::net
