#include "service/api/operations.h"

#include <algorithm>

#include "net/routing/access_log.h"
#include "service/runs/upload.h"

namespace tidepool::service {
namespace {

using net::Responder;

class WaitingCaller final : public Attachment {
 public:
  explicit WaitingCaller(Responder responder) : responder_(std::move(responder)) {}

  std::uint64_t client() const override { return responder_.client(); }
  std::stop_token gone() const override { return responder_.gone(); }
  bool may_start() const noexcept override { return responder_.may_start(); }

  void when_startable(std::function<void()> resume) override {
    responder_.postpone([resume = std::move(resume)](const Responder&) { resume(); });
  }

 private:
  const Responder responder_;
};

// The part of a reply that has yet to be read from its spool.
struct UnsentReply {
  void operator()(const Responder& responder) const {
    runs->read(spool, offset, next_size(),
               answering<std::string>(responder, std::bind_front(&UnsentReply::send, *this)));
  }

  void send(const Responder& responder, std::string piece) const {
    if (piece.empty()) return responder.fail({net::ErrorCode::failed, "its file has shrunk"});
    UnsentReply rest = *this;
    rest.offset += piece.size();
    if (rest.offset == end) return responder.finish(std::move(piece.append(after)));
    responder.write(std::move(piece), rest, rest.held_bytes());
  }

  std::size_t next_size() const {
    return static_cast<std::size_t>(std::min<std::uint64_t>(end - offset, kSpoolPieceBytes));
  }

  // The spool, and the piece that is read from it next.
  std::size_t held_bytes() const {
    return (spool->is_in_memory() ? static_cast<std::size_t>(spool->size()) : 0) + next_size();
  }

  Runs* runs;
  std::shared_ptr<const Spool> spool;
  std::uint64_t offset, end;
  std::string_view after;
};

}  // namespace

std::size_t bytes_of(const RunOrder& order) {
  return order.params.size() + order.input.size() + (order.upload ? order.upload->held_bytes() : 0);
}

net::Deferred call_job(Runs& runs, RunOrder order, Show<RunView> show) {
  net::Deferred request{.bytes = bytes_of(order)};
  request.refused = [&runs, job = order.job](net::ErrorCode code) {
    runs.count_refusal(job, code);
  };
  request.start = [&runs, order = std::move(order),
                   show = std::move(show)](const Responder& responder) mutable {
    runs.call(std::move(order), std::make_shared<WaitingCaller>(responder),
              answering<RunView>(responder, std::move(show)));
  };
  return request;
}

net::Deferred start_job(Runs& runs, RunOrder order, Show<RunStatus> show) {
  net::Deferred request{.bytes = bytes_of(order)};
  request.start = [&runs, order = std::move(order),
                   show = std::move(show)](const Responder& responder) mutable {
    runs.start(std::move(order), answering<RunStatus>(responder, std::move(show)));
  };
  return request;
}

net::Deferred list_runs(Runs& runs, RunFilter filter, net::Principal asker,
                        Show<std::vector<RunStatus>> show) {
  net::Deferred request{.bytes = filter.job.size(), .only_reads = true};
  request.start = [&runs, filter = std::move(filter), asker = std::move(asker),
                   show = std::move(show)](const Responder& responder) {
    runs.list(filter, asker, responder.gone(), answering<std::vector<RunStatus>>(responder, show));
  };
  return request;
}

// It takes effect even if the client leaves, and does not wait behind the run's own reply.
net::Deferred cancel_run(Runs& runs, RunQuery query, std::string peer, Show<RunStatus> show) {
  net::Deferred request{.bytes = query.id.size()};
  request.start = [&runs, query = std::move(query), peer = std::move(peer),
                   show = std::move(show)](const Responder& responder) {
    runs.cancel(query, [query, peer, answer = answering<RunStatus>(responder, show)](
                           std::variant<RunStatus, net::Error> outcome) {
      const auto* const error = std::get_if<net::Error>(&outcome);
      if (error && error->code == net::ErrorCode::forbidden) {
        net::AccessLog::shared().refused(net::AccessLog::caller_with(query.asker.name), peer,
                                         "it may not cancel another caller's run " + query.id);
      }
      answer(std::move(outcome));
    });
  };
  return request;
}

void send_spool(Runs& runs, const Responder& responder, net::HttpResponse head,
                std::shared_ptr<const Spool> spool, ByteRange range) {
  const std::uint64_t whole = spool->size(), offset = std::min(range.offset, whole);
  const std::uint64_t size = std::min(range.most, whole - offset);
  if (size <= kSpoolPieceBytes) {
    if (auto bytes = spool->read_from_memory(offset, static_cast<std::size_t>(size));
        bytes || size == 0) {
      head.body = std::move(bytes).value_or("");
      return responder.finish(head);
    }
  }
  net::Envelope envelope = responder.encoding().envelope(head, size);
  if (envelope.is_sent_empty) return responder.finish(std::move(envelope.before));
  const UnsentReply rest{&runs, std::move(spool), offset, offset + size, envelope.after};
  responder.write(std::move(envelope.before), rest, rest.held_bytes());
}

}  // namespace tidepool::service
