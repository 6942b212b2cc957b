#include "net/error.h"

#include "core/pool/packet.h"

namespace tidepool::net {

Error error_for(core::Fate fate) {
  switch (fate) {
    case core::Fate::queue_full:
      return {ErrorCode::busy, "the queue is full"};
    case core::Fate::waited_too_long:
      return {ErrorCode::timeout, "it waited for longer than max_wait_ms"};
    case core::Fate::ran_too_long:
      return {ErrorCode::interrupted, "it ran for longer than max_run_ms"};
    case core::Fate::stopped_running:
      return {ErrorCode::interrupted, "the server stopped"};
    case core::Fate::client_left:
    case core::Fate::cancelled:
      return {ErrorCode::interrupted, "its caller left"};
    default:
      return {ErrorCode::unavailable, "the server is stopping"};
  }
}

}  // namespace tidepool::net
