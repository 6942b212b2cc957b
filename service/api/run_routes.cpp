#include "service/api/run_routes.h"

#include <utility>

#include "core/format.h"

namespace tidepool::service {
namespace {

using net::Exchange;
using net::HttpEncoding;
using net::HttpResponse;
using net::Refusal;
using Waiting = std::shared_ptr<net::WaitingRequest>;

HttpResponse problem(const RunError& error) {
  const bool is_unknown = error.kind == RunError::Kind::unknown_run;
  return net::problem(
      {error.code(), error.why, is_unknown ? Refusal::Kind::not_found : Refusal::Kind::by_code});
}

// Answers with the error, or else passes the value on.
template <typename Value, typename Use>
Runs::Then<Value> unless_refused(Waiting waiting, const HttpEncoding& encoding, const Use& use) {
  return [waiting = std::move(waiting), &encoding, use](std::variant<Value, RunError> outcome) {
    if (const auto* error = std::get_if<RunError>(&outcome)) {
      return waiting->reply(encoding.wire(problem(*error)));
    }
    use(std::move(std::get<Value>(outcome)));
  };
}

// Answers with the error, or else with the response that `make` makes of the value.
template <typename Value, typename Make>
Runs::Then<Value> responding(const Waiting& waiting, const HttpEncoding& encoding,
                             const Make& make) {
  return unless_refused<Value>(waiting, encoding, [waiting, &encoding, make](Value&& value) {
    waiting->reply(encoding.wire(make(std::move(value))));
  });
}

// Puts one of Runs' questions about a run.
template <typename Value, typename Make>
void ask(Exchange& exchange, Runs& runs, void (Runs::*question)(RunQuery, Runs::Then<Value>),
         const RunQuery& query, const Make& make) {
  exchange.wait([&runs, question, query, &encoding = exchange.encoding(), make](const Waiting& it) {
    (runs.*question)({query.id, query.caller, it->stop_token()},
                     responding<Value>(it, encoding, make));
  });
}

HttpResponse as_json(const RunStatus& run) { return net::json_response(200, to_json(run)); }

HttpResponse as_accepted(const RunStatus& run) {
  HttpResponse response = net::json_response(202, to_json(run));
  response.headers = fmt::format("Location: /runs/{0}\r\nTidepool-Run: {0}\r\n", run.id);
  return response;
}

HttpResponse as_output(const JobTable& jobs, const RunStatus& run, std::string bytes) {
  const auto job = jobs.find(run.job);
  return {200, job == jobs.end() ? config::kPlainText : job->second.content_type, std::move(bytes)};
}

// Streams a run's output. It asks one question at a time, each once the last answer has been sent.
class Follower : public std::enable_shared_from_this<Follower> {
 public:
  Follower(const Exchange& exchange, Runs& runs, RunQuery query,
           std::shared_ptr<const JobTable> jobs)
      : runs_(runs),
        query_(std::move(query)),
        jobs_(std::move(jobs)),
        stream_(exchange.request()),
        encoding_(HttpEncoding::closing(exchange.request())) {}

  void ask(const Waiting& waiting) {
    query_.abandoned = waiting->stop_token();
    const auto self = shared_from_this();
    if (has_sent_head_) {
      return runs_.follow(query_, offset_, [self, waiting](const auto& outcome) {
        self->send(*waiting, std::get_if<RunOutput>(&outcome));
      });
    }
    runs_.status(
        query_,
        unless_refused<RunStatus>(waiting, encoding_, [self, waiting](const RunStatus& run) {
          self->has_sent_head_ = true;
          waiting->reply_in_part(self->stream_.head(as_output(*self->jobs_, run, {})));
        }));
  }

 private:
  // After an error the stream lacks its end, which is all that HTTP has to say so.
  void send(net::WaitingRequest& waiting, const RunOutput* output) {
    if (!output) return waiting.reply({});
    const std::size_t attempt = output->run.earlier.size();
    if (std::exchange(attempt_, attempt) != attempt && std::exchange(offset_, 0) > 0) {
      return waiting.reply_in_part({});
    }
    offset_ += output->bytes.size();
    if (output->bytes.empty()) return waiting.reply(stream_.part({}));
    waiting.reply_in_part(stream_.part(output->bytes));
  }

  Runs& runs_;
  RunQuery query_;
  const std::shared_ptr<const JobTable> jobs_;
  const net::HttpStream stream_;
  const HttpEncoding& encoding_;
  bool has_sent_head_ = false;
  std::size_t attempt_ = 0;  // A retry's output starts again from its first byte.
  std::uint64_t offset_ = 0;
};

bool may_use(Exchange& exchange, std::string_view verb) {
  const auto refusal = exchange.router().check_use_of_runs(verb);
  if (refusal) exchange.refuse(*refusal);
  return !refusal;
}

void list_runs(Exchange& exchange, Runs& runs) {
  if (!exchange.require_method("GET, HEAD") || !may_use(exchange, "RUNS")) return;
  RunFilter filter;
  if (const auto fault = filter.read_query(exchange.request().query)) {
    return exchange.refuse({"bad_request", *fault});
  }
  exchange.wait([&runs, filter, caller = std::string(exchange.router().caller()),
                 &encoding = exchange.encoding()](const Waiting& waiting) {
    runs.list(filter, caller,
              responding<std::vector<RunStatus>>(waiting, encoding, [](const auto& found) {
                return net::json_response(200, to_json(found));
              }));
  });
}

void serve_run(Exchange& exchange, Runs& runs, const RunQuery& query) {
  if (!exchange.require_method("GET, HEAD, DELETE")) return;
  const bool cancels = exchange.request().method == "DELETE";
  if (!may_use(exchange, cancels ? "CANCEL" : "STATUS")) return;
  ask(exchange, runs, cancels ? &Runs::cancel : &Runs::status, query, as_json);
}

void serve_output(Exchange& exchange, Runs& runs, const RunQuery& query,
                  const std::shared_ptr<const JobTable>& jobs) {
  if (!exchange.require_method("GET, HEAD") || !may_use(exchange, "FOLLOW")) return;
  const std::string& wanted = exchange.request().query;
  const bool follows = wanted == "follow" || wanted == "follow=true" || wanted == "follow=1";
  if (follows && exchange.request().method == "GET") {
    const auto follower = std::make_shared<Follower>(exchange, runs, query, jobs);
    exchange.stream(std::bind_front(&Follower::ask, follower));
  } else if (wanted == "stream=stderr") {
    ask(exchange, runs, &Runs::error_tail, query, [](RunOutput tail) {
      return HttpResponse{200, config::kPlainText, std::move(tail.bytes)};
    });
  } else if (follows || wanted.empty() || wanted == "stream=stdout" || wanted == "follow=false") {
    ask(exchange, runs, &Runs::output, query,
        [jobs](RunOutput output) { return as_output(*jobs, output.run, std::move(output.bytes)); });
  } else {
    exchange.refuse({"bad_request", "the output takes either ?follow or ?stream=stderr"});
  }
}

}  // namespace

void start_run(Exchange& exchange, Runs& runs, RunOrder order) {
  exchange.wait([&runs, order = std::move(order),
                 &encoding = exchange.encoding()](const Waiting& waiting) mutable {
    runs.start(std::move(order), responding<RunStatus>(waiting, encoding, as_accepted));
  });
}

void start_run_and_wait(Exchange& exchange, Runs& runs, RunOrder order,
                        const std::string& content_type) {
  exchange.wait([&runs, order = std::move(order), content_type,
                 &encoding = exchange.encoding()](const Waiting& waiting) mutable {
    const auto wait_for = [&runs, &encoding, waiting, content_type](const RunStatus& run) {
      runs.result({run.id, run.caller, waiting->stop_token()},
                  responding<Reply>(waiting, encoding, [content_type](Reply reply) {
                    return net::response_to(std::move(reply), content_type);
                  }));
    };
    runs.start(std::move(order), unless_refused<RunStatus>(waiting, encoding, wait_for));
  });
}

bool serve_runs(Exchange& exchange, Runs& runs, const std::shared_ptr<const JobTable>& jobs) {
  constexpr std::string_view kPrefix = "/runs/", kOutput = "/output";
  std::string_view path = exchange.request().path;
  if (path == "/runs") {
    list_runs(exchange, runs);
    return true;
  }
  if (!path.starts_with(kPrefix)) return false;
  path.remove_prefix(kPrefix.size());
  const RunQuery query{std::string(path.substr(0, path.find('/'))),
                       std::string(exchange.router().caller())};
  path.remove_prefix(query.id.size());
  if (path.empty()) serve_run(exchange, runs, query);
  if (path == kOutput) serve_output(exchange, runs, query, jobs);
  return path.empty() || path == kOutput;
}

}  // namespace tidepool::service
