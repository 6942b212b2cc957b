#include "service/api/run_verbs.h"

#include <utility>

#include "core/text.h"
#include "service/api/operations.h"

namespace tidepool::service {
namespace {

using net::Deferred;
using net::Responder;
using net::VerbCall;

// The most that one FOLLOW gives.
constexpr std::uint64_t kLargestFollowedPiece = 1 << 20;

Deferred bad_argument(std::string why) {
  return {[why = std::move(why)](const Responder& responder) {
    responder.fail({net::ErrorCode::bad_request, why});
  }};
}

// Input that came as a line gets its line feed back.
RunOrder order_in(VerbCall call, const std::string& job) {
  if (!call.sent_as_data && !call.argument.empty()) call.argument += '\n';
  return {.job = job,
          .params = std::move(call.params),
          .input = std::move(call.argument),
          .caller = std::move(call.caller),
          .peer = std::move(call.peer)};
}

RunQuery query_for(std::string_view id, const VerbCall& call) {
  return {std::string(core::trim(id)), call.caller};
}

Show<RunView> reply_or_error(Runs& runs) {
  return [&runs](const Responder& responder, const RunView& run) {
    if (run.error) return responder.fail(*run.error);
    send_spool(runs, responder, {}, run.reply);
  };
}

template <typename Value>
void reply_with_json(const Responder& responder, const Value& value) {
  responder.finish(Reply::ok(to_json(value)));
}

Deferred run_verb(Runs& runs, const std::string& job, VerbCall call) {
  return call_job(runs, order_in(std::move(call), job), reply_or_error(runs));
}

Deferred start_verb(Runs& runs, const std::string& job, VerbCall call) {
  return start_job(runs, order_in(std::move(call), job),
                   [](const Responder& responder, const RunStatus& run) {
                     responder.finish(Reply::ok(run.id));
                   });
}

Deferred status_verb(Runs& runs, const VerbCall& call) {
  return read_run<RunStatus>(runs, &Runs::status, query_for(call.argument, call),
                             reply_with_json<RunStatus>);
}

Deferred result_verb(Runs& runs, const VerbCall& call) {
  return read_run<RunView>(runs, &Runs::result, query_for(call.argument, call),
                           reply_or_error(runs));
}

Deferred follow_verb(Runs& runs, const VerbCall& call) {
  std::string_view rest = core::trim(call.argument);
  const std::string_view id = core::take_word(rest);
  const auto offset = core::parse_number<std::uint64_t>(rest.empty() ? "0" : core::trim(rest));
  if (!offset) return bad_argument("the offset is a number of bytes, from 0");
  const ByteRange range{*offset, kLargestFollowedPiece};
  const auto ask = [range](Runs& asked, RunQuery query, Then<RunView> then) {
    asked.follow(std::move(query), range.offset, std::move(then));
  };
  const auto show = [&runs, range](const Responder& responder, const RunView& run) {
    if (run.error && !has_ended(run.status.latest.state)) return responder.fail(*run.error);
    send_spool(runs, responder, {}, run.output, range);
  };
  return read_run<RunView>(runs, ask, query_for(id, call), show);
}

Deferred cancel_verb(Runs& runs, const VerbCall& call) {
  return cancel_run(
      runs, query_for(call.argument, call), call.peer,
      [](const Responder& responder, const RunStatus&) { responder.finish(Reply::ok()); });
}

Deferred runs_verb(Runs& runs, const VerbCall& call) {
  // A job's own name may hold a "?", but no filter does.
  const std::string_view argument = core::trim(call.argument);
  const std::size_t mark =
      argument.find('=') == argument.npos ? argument.npos : argument.rfind('?');
  RunFilter filter{.job = std::string(core::trim(argument.substr(0, mark)))};
  if (auto fault =
          mark == argument.npos ? std::nullopt : filter.read_query(argument.substr(mark + 1))) {
    return bad_argument(std::move(*fault));
  }
  return list_runs(runs, std::move(filter), call.caller, reply_with_json<std::vector<RunStatus>>);
}

}  // namespace

std::vector<net::Command> run_verbs(Runs& runs, const Jobs::ByName& jobs) {
  const auto targets = [&](auto verb) {
    std::vector<net::Target> all;
    all.reserve(jobs.size());
    for (const auto& [name, job] : jobs) {
      all.push_back({name, {.defer = std::bind_front(verb, std::ref(runs), name)}, job->help()});
    }
    return all;
  };
  const auto route = [&](auto verb) {
    return net::Route{.defer = std::bind_front(verb, std::ref(runs))};
  };
  return {{"RUN", "<job> [input]", {}, targets(run_verb)},
          {"START", "<job> [input]", {}, targets(start_verb), true},
          {"STATUS", "<id>", route(status_verb), {}, true},
          {"RESULT", "<id>", route(result_verb), {}, true},
          {"FOLLOW", "<id> [offset]", route(follow_verb), {}, true},
          {"CANCEL", "<id>", route(cancel_verb), {}, true},
          {"RUNS", "[job]", route(runs_verb), {}, true}};
}

}  // namespace tidepool::service
