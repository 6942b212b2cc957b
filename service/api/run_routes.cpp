#include "service/api/run_routes.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "config/media_type.h"
#include "core/format.h"
#include "core/log.h"
#include "core/text.h"
#include "core/url.h"
#include "service/api/operations.h"

namespace tidepool::service {
namespace {

using net::ErrorCode;
using net::Exchange;
using net::HttpResponse;
using net::Responder;

template <typename Value>
void respond_with_json(const Responder& responder, const Value& value) {
  responder.finish(net::json_response(200, to_json(value)));
}

RunQuery run_in_path(const Exchange& exchange) {
  return {exchange.path_part(0), exchange.router().caller()};
}

// What the query of a download asks for, and who asks.
struct Download {
  RunQuery run;
  ByteRange range;
  std::optional<std::string> ticket;
  bool follows = false;
  bool wants_errors = false;

  bool read(const core::QueryField& field) {
    const auto& [name, value, has_value, is_well_formed] = field;
    if (name == "ticket") {
      ticket = value;
      return true;
    }
    if (name == "follow") {
      follows = value != "false" && value != "0";
      return !has_value || value == "true" || value == "1" || !follows;
    }
    if (name == "stream") {
      wants_errors = value == "stderr";
      return wants_errors || value == "stdout";
    }
    const auto number = core::parse_number<std::uint64_t>(value);
    if (!number || (name != "offset" && name != "limit")) return false;
    (name == "offset" ? range.offset : range.most) = *number;
    return true;
  }
};

// Nothing if the request has been refused.
std::optional<Download> admit_download(const ApiContext& context, Exchange& exchange) {
  Download download;
  bool is_understood = true;
  std::string_view query = exchange.request().query;
  while (const auto field = core::take_query_field(query)) is_understood &= download.read(*field);

  if (download.ticket) {
    auto holder = context.tickets.redeem(*download.ticket, exchange.path_part(0), exchange.now());
    if (!holder) {
      static log::Throttle tickets;
      tickets.warn("refused a download from {}: its ticket is wrong, used or too old",
                   exchange.peer());
      exchange.refuse({ErrorCode::forbidden, "this ticket has been used, or is over a minute old"});
      return std::nullopt;
    }
    download.run = {exchange.path_part(0), std::move(*holder)};
  } else if (exchange.sign_in() && exchange.passes(exchange.router().check_use_of_runs("FOLLOW"))) {
    download.run = run_in_path(exchange);
  } else {
    return std::nullopt;
  }
  const bool is_limited = download.range.most != ByteRange().most;
  if (is_understood && !(download.follows && (download.wants_errors || is_limited)))
    return download;
  exchange.refuse({ErrorCode::bad_request,
                   "a download takes offset and limit, in bytes; the output also takes either "
                   "follow, with no limit, or stream=stderr"});
  return std::nullopt;
}

// filename* has the exact name. filename is an ASCII version, for clients that lack filename*.
std::string attachment_header(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  std::string ascii(name);
  std::ranges::replace_if(
      ascii, [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\' || c == '%'; }, '_');
  return fmt::format("Content-Disposition: attachment; filename=\"{}\"; filename*=UTF-8''{}\r\n",
                     ascii, core::percent_encoded(name));
}

std::string extension_for(std::string_view content_type) {
  const auto without_charset = [](std::string_view type) { return type.substr(0, type.find(';')); };
  for (const char* extension : {".txt", ".csv", ".json", ".xml", ".html", ".pdf", ".png", ".jpg",
                                ".svg", ".xlsx", ".zip"}) {
    const std::string type = config::media_type_of(std::string("output") + extension);
    if (without_charset(type) == without_charset(content_type)) return extension;
  }
  return {};
}

HttpResponse head_for_output(const ApiContext& context, const RunStatus& run,
                             const Download& download) {
  const auto job = context.jobs.find(run.job);
  const bool is_plain = job == context.jobs.end() || download.wants_errors;
  HttpResponse head{200, is_plain ? config::kPlainText : output_type_of(job->second, run)};
  if (download.ticket) {
    head.headers = attachment_header(run.job + extension_for(head.content_type));
  }
  return head;
}

void send_output(const ApiContext& context, const Download& download, const Responder& responder,
                 const RunView& run) {
  const auto spool = download.wants_errors ? std::make_shared<const Spool>(run.errors) : run.output;
  const std::uint64_t size = spool->size();
  HttpResponse head = head_for_output(context, run.status, download);
  head.headers +=
      fmt::format("Tidepool-Output-Size: {}\r\nTidepool-State: {}\r\nTidepool-Attempt: {}\r\n",
                  size, name_of(run.status.latest.state), run.status.earlier.size() + 1);

  // The spool may have grown since its size was taken.
  const std::uint64_t offset = std::min(download.range.offset, size);
  send_spool(context.runs, responder, std::move(head), spool,
             {offset, std::min(download.range.most, size - offset)});
}

// Streams a run's output until it ends. Each piece is asked for once the last has been sent. After
// an error the stream lacks its end, which is all that HTTP has to say so.
struct Follower {
  void operator()(const Responder& responder) const {
    runs->follow({run.id, run.asker, responder.gone()}, offset,
                 answering<RunView>(responder, std::bind_front(&Follower::on_view, *this)));
  }

  void on_view(const Responder& responder, const RunView& view) const {
    Follower next = *this;
    next.attempt = view.status.earlier.size();
    if (next.attempt != attempt) next.offset = 0;  // A retry's output starts afresh.
    if (next.offset < view.output->size()) {
      return runs->read(view.output, next.offset, kSpoolPieceBytes,
                        answering<std::string>(responder, std::bind_front(&Follower::send, next)));
    }
    if (has_ended(view.status.latest.state)) return responder.finish(stream.part({}));
    if (view.error) return responder.fail(*view.error);
    responder.write({}, next);
  }

  void send(const Responder& responder, const std::string& piece) const {
    if (piece.empty()) return responder.fail({ErrorCode::failed, "its file has shrunk"});
    Follower next = *this;
    next.offset += piece.size();
    responder.write(stream.part(piece), next);
  }

  Runs* runs;
  RunQuery run;
  net::HttpStream stream;
  std::uint64_t offset;
  std::size_t attempt;
};

}  // namespace

std::string output_type_of(const config::JobSettings& job, const RunStatus& run) {
  if (job.reply.empty() && job.content_type != config::kPlainText) return job.content_type;
  return run.output_is_json ? config::media_type_of("output.json") : config::kPlainText;
}

void serve_run_list(const SharedContext& context, Exchange& exchange) {
  RunFilter filter;
  if (const auto fault = filter.read_query(exchange.request().query)) {
    return exchange.refuse({ErrorCode::bad_request, *fault});
  }
  exchange.defer(list_runs(context->runs, std::move(filter), exchange.router().caller(),
                           respond_with_json<std::vector<RunStatus>>));
}

void serve_run_status(const SharedContext& context, Exchange& exchange) {
  exchange.defer(read_run<RunStatus>(context->runs, &Runs::status, run_in_path(exchange),
                                     respond_with_json<RunStatus>));
}

void serve_run_cancel(const SharedContext& context, Exchange& exchange) {
  exchange.defer(cancel_run(context->runs, run_in_path(exchange), exchange.peer(),
                            respond_with_json<RunStatus>));
}

void serve_run_ticket(const SharedContext& context, Exchange& exchange) {
  const auto issue = [context, holder = exchange.router().caller()](const Responder& responder,
                                                                    const RunStatus& run) {
    const nlohmann::ordered_json ticket{
        {"ticket", context->tickets.issue(run.id, holder, core::Clock::now())},
        {"expires_in_s", Tickets::kLife.count()}};
    responder.finish(net::json_response(200, ticket.dump()));
  };
  exchange.defer(read_run<RunStatus>(context->runs, &Runs::status, run_in_path(exchange), issue));
}

void serve_run_output(const SharedContext& context, Exchange& exchange) {
  const auto admitted = admit_download(*context, exchange);
  if (!admitted) return;
  const Download& download = *admitted;
  if (!download.follows || exchange.request().method != "GET") {
    const auto send = [context, download](const Responder& responder, const RunView& run) {
      send_output(*context, download, responder, run);
    };
    return exchange.defer(read_run<RunView>(context->runs, &Runs::view, download.run, send));
  }
  const auto begin = [context, download, stream = net::HttpStream(exchange.request())](
                         const Responder& responder, const RunStatus& run) {
    responder.write(
        stream.head(head_for_output(*context, run, download)),
        Follower{&context->runs, download.run, stream, download.range.offset, run.earlier.size()});
  };
  exchange.stream(read_run<RunStatus>(context->runs, &Runs::status, download.run, begin));
}

void serve_run_file(const SharedContext& context, Exchange& exchange) {
  using File = std::shared_ptr<const Spool>;
  const auto download = admit_download(*context, exchange);
  if (!download) return;
  const std::string& name = exchange.path_part(1);
  const auto open = [name](Runs& runs, RunQuery query, Then<File> then) {
    runs.open_file(std::move(query), name, std::move(then));
  };
  const auto send = [&runs = context->runs, name, range = download->range](
                        const Responder& responder, const File& file) {
    send_spool(runs, responder, {200, config::media_type_of(name), {}, attachment_header(name)},
               file, range);
  };
  exchange.defer(read_run<File>(context->runs, open, download->run, send));
}

}  // namespace tidepool::service
