#include "service/client/commands.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/format.h"
#include "core/os/cpu.h"
#include "core/text.h"
#include "service/client/bench_report.h"
#include "service/client/binary_stdio.h"
#include "service/client/call.h"
#include "service/client/number_option.h"
#include "service/client/probe/command.h"
#include "service/client/request.h"
#include "service/client/runs.h"
#include "service/client/send.h"
#include "service/client/size.h"
#include "service/client/token_file.h"
#include "service/program.h"

namespace tidepool::service {
namespace {

struct ServerArguments {
  std::string to = ServerAddress().text();
  std::optional<std::string> token_file, ca_file;
  bool tls = false;

  void add_server_options(CLI::App& command) {
    command.add_option("--to", to, "The work listener")
        ->type_name("HOST:PORT")
        ->capture_default_str();
    command.add_option("--token-file", token_file, "Sign in with the token in this file")
        ->type_name("FILE");
    command.add_flag("--tls", tls, "Use TLS, and trust what the system trusts");
    command
        .add_option("--ca-file", ca_file, "Use TLS, and trust only the certificates in this file")
        ->type_name("FILE");
  }

  ServerAddress server() const {
    ServerAddress address = ServerAddress::parse(to);
    if (tls || ca_file) address.use_tls(ca_file);
    return address;
  }
};

struct SendArguments : ServerArguments {
  std::optional<std::string> file;
  std::optional<double> timeout_ms;

  void add_to(CLI::App& command) {
    add_server_options(command);
    command
        .add_option("--file", file, "End the request with this file's bytes; - is standard input")
        ->type_name("FILE");
    command.add_option("--timeout-ms", timeout_ms, "Cancel the request after this long")
        ->check(between(1, kDayMs));
  }

  SendOptions options_for(const std::vector<std::string>& words) const {
    SendOptions options{server(), read_token(token_file), words, file};
    if (timeout_ms) options.timeout = core::from_seconds(*timeout_ms / 1000);
    return options;
  }

  // Reads the options that stand among the words, and returns the rest.
  std::vector<std::string> take_options_from(const std::vector<std::string>& arguments) {
    CLI::App parser;
    add_to(parser);
    std::vector<std::string> words, options;
    bool options_ended = false;
    for (auto word = arguments.begin(); word != arguments.end(); ++word) {
      if (options_ended || !word->starts_with("--")) {
        words.push_back(*word);
      } else if (*word == "--") {
        options_ended = true;
      } else if (*word == "--help") {
        throw CLI::CallForHelp();
      } else if (const std::string name = word->substr(0, word->find('='));
                 parser.get_option_no_throw(name) == nullptr) {
        throw UsageError("send has no option " + name + "; to send that word, put -- before it");
      } else {
        options.push_back(*word);
        const bool takes_value = parser.get_option(name)->get_items_expected_max() > 0;
        if (takes_value && *word == name && word + 1 != arguments.end()) options.push_back(*++word);
      }
    }
    parser.parse(std::vector(options.rbegin(), options.rend()));
    return words;
  }
};

void add_send(CLI::App& app) {
  const auto given = std::make_shared<SendArguments>();
  CLI::App* command = app.add_subcommand("send", "Send one request and print its reply");
  command->footer("Example: send --file input.csv RUN report");
  given->add_to(*command);

  // CLI11 gives words such as [1,2], -hello and ++ meanings of its own. A positional that accepts
  // nothing makes it stop at the verb, and leave all from there on untouched.
  command->prefix_command()->validate_positionals();
  command->add_option("WORDS")
      ->description("The request: a verb, then its argument")
      ->check([](const std::string&) { return "not for CLI11"; });

  command->callback([given, command] {
    const std::vector<std::string> words = given->take_options_from(command->remaining());
    send_and_print(given->options_for(words));
  });
}

void add_call(CLI::App& app) {
  struct Arguments : SendArguments {
    std::string job;
    std::vector<std::string> params;
    bool detach = false, follow = false;
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App* command = app.add_subcommand("call", "Run a job and print its output");
  command->footer(
      "The job's input is --file, or else standard input if that is a pipe or a file.\n"
      "Example: call report top=5 \"title=First quarter\" --file sales.csv");
  command->add_option("JOB", given->job, "The job; \"send HELP JOB\" describes it")->required();
  command->add_option("PARAMS", given->params,
                      "NAME=VALUE for each param and each value of a list, or NAME for a flag");
  given->add_to(*command);
  command->add_flag("--detach", given->detach, "Print the run's id, and leave it to the server");
  command->add_flag("--follow", given->follow, "Detach it, and print its output as it is written")
      ->excludes("--timeout-ms");
  command->callback([given] {
    if (!given->file && input_is_redirected()) given->file = "-";
    const SendOptions options =
        given->options_for({given->detach || given->follow ? "START" : "RUN",
                            job_with_params(given->job, given->params)});
    if (!given->follow) return send_and_print(options);
    const std::string id = send(options).content;
    std::cerr << "run " << core::escape_controls(id) << '\n';
    RunsClient{options.server, options.token}.follow(id);
  });
}

void add_runs(CLI::App& app) {
  struct Arguments : SendArguments {
    std::string id, job, state, limit, before;
    bool follow = false, cancel = false, json = false;
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App* command = app.add_subcommand("runs", "List runs, or show, follow or cancel one");
  command->footer("Example: runs --state running");
  CLI::Option* id =
      command->add_option("ID", given->id, "The run; without it, the newest are listed");
  given->add_server_options(*command);
  CLI::Option* json = command->add_flag("--json", given->json, "Print JSON");
  CLI::Option* follow =
      command
          ->add_flag("--follow", given->follow, "Print its output to the end, and fail if it does")
          ->needs(id)
          ->excludes(json);
  command->add_flag("--cancel", given->cancel, "Cancel it")->needs(id)->excludes(follow, json);
  command->add_option("--job", given->job, "List only this job's")->excludes(id);
  command->add_option("--state", given->state, "List only those in this state, such as running")
      ->excludes(id);
  command->add_option("--limit", given->limit, "List this many at most, in place of 100")
      ->excludes(id);
  command->add_option("--before", given->before, "List only those older than this run")
      ->excludes(id);
  command->callback([given, id] {
    const SendOptions options = given->options_for({});
    const RunsClient client{options.server, options.token};
    if (given->follow) return client.follow(given->id);
    if (given->cancel) return client.cancel(given->id);
    if (!id->empty()) return client.show(given->id, given->json);
    std::string query;
    for (const auto& [name, value] :
         {std::pair{"state", given->state}, {"limit", given->limit}, {"before", given->before}}) {
      if (!value.empty()) query += fmt::format("{}{}={}", query.empty() ? '?' : '&', name, value);
    }
    client.list(given->job + query, given->json);
  });
}

void check_requests(const std::vector<std::string>& requests) {
  for (const std::string& request : requests) {
    const std::string verb = split_request(request).verb;
    if (verb.empty() || core::parse_number<double>(verb)) {
      throw UsageError('"' + request + R"(" has no verb; quote each request, as in "SLEEP 20")");
    }
  }
}

void add_bench(CLI::App& app) {
  struct Arguments : ServerArguments {
    BenchOptions options{.requests = {"ECHO hello"}};
    double seconds = core::to_seconds(options.length);
    double timeout_ms = core::to_seconds(options.timeout) * 1000;
    bool json = false;
  };
  const auto given = std::make_shared<Arguments>();
  BenchOptions& options = given->options;
  CLI::App* command = app.add_subcommand("bench", "Load a running server and check its replies");
  command->option_defaults()->always_capture_default();
  command->footer(R"(Example: bench --connections 64 --rate 2000 "SLEEP 20" "WORK 1000")");
  command->add_option("REQUEST", options.requests, "Requests to send in rotation, each in quotes");
  given->add_server_options(*command);
  command->add_option("--connections", options.connections, "Connections to open")
      ->check(between(1, 60'000));
  CLI::Option* depth =
      command->add_option("--depth", options.depth, "Closed loop: requests in flight on each")
          ->check(between(1, 10'000));
  command
      ->add_option("--rate", options.rate,
                   "Open loop: requests a second in all, each timed from when it was due")
      ->check(between(0.001, 1e8))
      ->excludes(depth);
  command->add_option("--seconds", given->seconds, "How long to send for")
      ->check(between(0.001, kDayMs / 1000));
  command
      ->add_option("--timeout-ms", given->timeout_ms,
                   "How long to wait for connections, and for the last replies")
      ->check(between(1, kDayMs));
  command->add_flag("--json", given->json, "Print the result as JSON, and no progress");
  command->callback([given, &options] {
    check_requests(options.requests);
    options.server = given->server();
    options.token = read_token(given->token_file);
    options.length = core::from_seconds(given->seconds);
    options.timeout = core::from_seconds(given->timeout_ms / 1000);
    bench_and_print(options, given->json);
  });
}

void add_size(CLI::App& app) {
  struct Arguments : SizeQuestion {
    bool json = false;
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App* command = app.add_subcommand("size", "Recommend a fixed pool size for a known load");
  command->footer("Example: size --rate 2000 --service-ms 20 --wait-ms 5");
  command->add_option("--rate", given->rate, "Requests a second; peak_rate in STATS")
      ->required()
      ->check(between(1e-6, 1e9));
  command->add_option("--service-ms", given->service_ms, "Mean run time; mean_run_ms in STATS")
      ->required()
      ->check(between(1e-6, kDayMs));
  command->add_option("--wait-ms", given->wait_ms, "The wait for a worker that you can tolerate")
      ->required()
      ->check(between(0, kDayMs));
  command->add_option("--percent", given->percent, "The requests that must wait no longer")
      ->capture_default_str()
      ->check(between(1, 99.9999));
  command
      ->add_option("--cpu-share", given->cpu_share,
                   "The part of the run time spent computing, from 0 to 1; cpu_share in STATS")
      ->check(between(0, 1));
  const CLI::Option* cores =
      command->add_option("--cores", given->cores, "The server's cores, if it is another machine")
          ->check(between(0.01, 1e6));
  command->add_flag("--json", given->json, "Print the result as JSON");
  command->callback([given, cores] {
    if (cores->empty()) given->cores = os::usable_cores();
    std::cout << (given->json ? size_advice_json(*given) : size_advice(*given));
  });
}

}  // namespace

void add_client_commands(CLI::App& app) {
  add_send(app);
  add_call(app);
  add_runs(app);
  add_bench(app);
  probe::add_command(app);
  add_size(app);
}

}  // namespace tidepool::service
