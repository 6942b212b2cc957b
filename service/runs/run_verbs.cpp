#include "service/runs/run_verbs.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "service/runs/live_run.h"

namespace tidepool::service {
namespace {

// Gives the client the error, or else the reply that `make` makes of the value.
template <typename Value, typename Make>
Runs::Then<Value> answering(net::Answer answer, Make make) {
  return [answer = std::move(answer), make](std::variant<Value, RunError> outcome) {
    if (auto* error = std::get_if<RunError>(&outcome)) {
      return answer.give(net::Refusal{error->code(), std::move(error->why)});
    }
    answer.give(make(std::move(std::get<Value>(outcome))));
  };
}

RunQuery query_for(std::string_view id, const Request& request) {
  return {std::string(core::trim(id)), std::string(request.caller), request.stop};
}

void start(Runs& runs, const std::string& job, const Request& request, net::Answer answer) {
  std::string line;
  runs.start({.job = job,
              .params = std::string(request.params),
              .input = std::string(input_of(request, line)),
              .caller = std::string(request.caller),
              .peer = std::string(request.peer)},
             answering<RunStatus>(std::move(answer), [](const RunStatus& run) {
               return Reply{Reply::Status::ok, run.id, run.id};
             }));
}

void status(Runs& runs, const Request& request, net::Answer answer) {
  runs.status(query_for(request.argument, request),
              answering<RunStatus>(std::move(answer),
                                   [](const RunStatus& run) { return Reply::ok(to_json(run)); }));
}

void result(Runs& runs, const Request& request, net::Answer answer) {
  runs.result(query_for(request.argument, request),
              answering<Reply>(std::move(answer), [](Reply reply) { return reply; }));
}

void follow(Runs& runs, const Request& request, net::Answer answer) {
  std::string_view rest = core::trim(request.argument);
  const std::string_view id = core::take_word(rest);
  const auto offset = core::parse_number<std::uint64_t>(rest.empty() ? "0" : core::trim(rest));
  if (!offset) return answer.give(Reply::bad_request("the offset is a number of bytes, from 0"));
  runs.follow(query_for(id, request), *offset,
              answering<RunOutput>(std::move(answer), [](RunOutput output) {
                return Reply::data(std::move(output.bytes));
              }));
}

void cancel(Runs& runs, const Request& request, net::Answer answer) {
  runs.cancel(
      query_for(request.argument, request),
      answering<RunStatus>(std::move(answer), [](const RunStatus&) { return Reply::ok(); }));
}

void list(Runs& runs, const Request& request, net::Answer answer) {
  // A job's own name may hold a "?", but no filter does.
  const std::string_view argument = core::trim(request.argument);
  const std::size_t mark =
      argument.find('=') == argument.npos ? argument.npos : argument.rfind('?');
  RunFilter filter{.job = std::string(core::trim(argument.substr(0, mark)))};
  if (auto problem =
          mark == argument.npos ? std::nullopt : filter.read_query(argument.substr(mark + 1))) {
    return answer.give(Reply::bad_request(std::move(*problem)));
  }
  runs.list(std::move(filter), std::string(request.caller),
            answering<std::vector<RunStatus>>(
                std::move(answer), [](const auto& found) { return Reply::ok(to_json(found)); }));
}

}  // namespace

std::vector<net::Command> run_verbs(Runs& runs, const std::vector<net::Target>& jobs) {
  const auto route = [&](auto verb, bool only_reads) {
    return net::Route{.waiting_handler = std::bind_front(verb, std::ref(runs)),
                      .starts_when_due = only_reads};
  };
  std::vector<net::Command> verbs = {
      {"START", "<job> [input]", {}, jobs},     {"STATUS", "<id>", route(status, true)},
      {"RESULT", "<id>", route(result, true)},  {"FOLLOW", "<id> [offset]", route(follow, true)},
      {"CANCEL", "<id>", route(cancel, false)}, {"RUNS", "[job]", route(list, true)}};
  for (net::Target& job : verbs.front().jobs) {
    job.route = {.waiting_handler = std::bind_front(start, std::ref(runs), job.name)};
  }
  for (net::Command& verb : verbs) verb.serves_runs = true;
  return verbs;
}

}  // namespace tidepool::service
