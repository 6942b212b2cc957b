#include "service/cli/run_scripts.h"

#include <algorithm>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>

#include "config/config.h"
#include "core/format.h"
#include "core/os/process.h"
#include "core/text.h"
#include "core/url.h"
#include "net/secret.h"
#include "service/host/host.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;

constexpr std::uint16_t kUsualPort = 7011;

// A folder for this user alone. The destructor deletes it and its content.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    fs::create_directory(path_);
    fs::permissions(path_, fs::perms::owner_all);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  const fs::path path_ =
      fs::temp_directory_path() / ("tidepool-" + net::new_secret().substr(0, 16));
};

// Zero, for any free port, if another program has the usual one.
std::uint16_t port_to_use() {
  asio::io_context io(1);
  asio::ip::tcp::acceptor trial(io, asio::ip::tcp::v4());
  asio::error_code busy;
  trial.bind({asio::ip::address_v4::loopback(), kUsualPort}, busy);
  return busy ? 0 : kUsualPort;
}

std::string example_of(const config::Param& param) {
  using Type = config::Param::Type;
  if (!param.choices.empty()) return core::percent_encoded(param.choices.front());
  if (param.type == Type::date) return "2030-01-31";
  if (param.type != Type::integer && param.type != Type::number) return "VALUE";
  return config::number_text(param.min.value_or(std::min(param.max.value_or(1), 1.0)));
}

// With an example for each param that is required.
std::string curl_line(const std::string& job_url, const config::JobSettings& job) {
  std::string options, query;
  for (const auto& [name, param] : job.params) {
    if (param.type == config::Param::Type::file) {
      if (param.required) options += fmt::format(R"( -F "{}=@FILE")", name);
    } else if (param.required && param.secret && job.reads_stdin == false) {
      options += fmt::format(R"( -F "{}=VALUE")", name);  // Proxies log a URL.
    } else if (param.required) {
      query += fmt::format("{}{}={}", query.empty() ? '?' : '&', name, example_of(param));
    }
  }
  if (options.empty()) {
    options = job.reads_stdin == true ? R"( --data-binary "@FILE")" : " -X POST";
  }
  if (!job.reply.empty()) options += fmt::format(R"( -o "{}")", job.reply);
  // In Windows PowerShell, plain "curl" is another command.
  const bool is_windows = os::conventions().slash_begins_option;
  return fmt::format(R"(curl{}{} "{}{}")", is_windows ? ".exe" : "", options, job_url, query);
}

}  // namespace

void run_scripts(const Program& program, const ScriptsToRun& given) {
  const TemporaryFolder folder;
  config::Settings settings = config::defaults(folder.path());
  settings.listeners = {
      {net::Protocol::api, "127.0.0.1", given.port ? *given.port : port_to_use()}};
  settings.log.path.clear();
  for (const std::string& argument : given.scripts) {
    const drafts::Script script = given.find(argument);
    std::string name = script.job_name();
    if (settings.jobs.contains(name) && !script.function.empty()) {
      name += '_' + core::to_lower(script.function);
    }
    if (settings.jobs.contains(name)) throw UsageError("two scripts would be the job " + name);
    const fs::path file = folder.path() / core::path_from_utf8(name + ".job.json");
    config::JobSettings job = config::parse_job(given.draft(script, {}).json(), file, settings);
    settings.jobs[name] = std::move(job);
  }

  Program server = program;
  server.lines_to_try = [&settings](const std::string& url) {
    std::string lines;
    for (const auto& [name, job] : settings.jobs) {
      const std::string in_url = core::percent_encoded(name);
      lines += fmt::format("open: {}/#/jobs/{}\ntry: {}\n", url, in_url,
                           curl_line(fmt::format("{}/jobs/{}", url, in_url), job));
    }
    return lines;
  };
  run_in_console(server, {.name = program.name,
                          .console = true,
                          .adjust_defaults = [&](config::Settings& into) { into = settings; }});
}

}  // namespace tidepool::service
