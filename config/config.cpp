#include "config/config.h"

#include <algorithm>
#include <system_error>

#include "config/listeners.h"
#include "config/paths.h"
#include "config/read_text.h"
#include "config/value.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

namespace fs = std::filesystem;
using Kind = Node::Kind;

constexpr std::size_t kMaxWorkers = 10'000;
constexpr std::size_t kMaxCount = 10'000'000;
constexpr std::size_t kGibibyte = std::size_t{1} << 30;
constexpr std::size_t kTebibyte = std::size_t{1} << 40;

std::string read_name(const Value& member) {
  const std::string& name = member.key();
  if (name.empty() || has_controls(name) || core::trim(name) != name) {
    member.fail("a name must not be empty, hold control characters, or start or end with a space");
  }
  return core::to_lower(name);
}

PoolOptions read_pool(const Value& object) {
  const Section section(object, keys::kPool);
  PoolOptions pool;
  section.read("min_workers", pool.min_workers, 1, kMaxWorkers);
  section.read("max_workers", pool.max_workers, 1, kMaxWorkers);
  section.read("max_queue", pool.max_queue, 1, kMaxCount);
  section.read("max_wait_ms", pool.max_wait, 1);
  section.read("max_run_ms", pool.max_run, 1);
  section.read("priority", pool.priority, keys::kPriorities, "a priority");

  // A bound left at its default gives way to the one that was set.
  const auto min = section.find("min_workers");
  if (!min) {
    pool.min_workers = std::min(pool.min_workers, pool.max_workers);
  } else if (!section.find("max_workers")) {
    pool.max_workers = std::max(pool.min_workers, pool.max_workers);
  } else if (pool.min_workers > pool.max_workers) {
    min->fail(fmt::format("{} is above max_workers ({}); lower it, or raise max_workers",
                          pool.min_workers, pool.max_workers));
  }
  return pool;
}

std::string read_pool_name(const Value& value, const Settings& settings) {
  std::vector<std::string_view> names;
  names.reserve(settings.pools.size());
  for (const auto& entry : settings.pools) names.emplace_back(entry.first);
  return std::string(names[value.one_of(names, "a pool defined under \"pools\"")]);
}

void read_routes(const Value& object, const Verbs& verbs, Settings& settings) {
  const std::vector<std::string_view> known(verbs.begin(), verbs.end());
  for (const Value& route : object.members()) {
    const std::string& verb = verbs[route.key_among(known, "a verb that runs on a pool")];
    if (!settings.routes.emplace(verb, read_pool_name(route, settings)).second) {
      route.fail("this verb is repeated; keep only one");
    }
  }
}

void read_limits(const Section& section, net::Limits& limits) {
  section.read("max_connections", limits.max_connections, 1, kMaxCount);
  section.read("max_request_bytes", limits.max_request_bytes, 1, kGibibyte);
  section.read("max_pipeline", limits.max_pipeline, 1, kMaxCount);
  section.read("max_buffered_bytes", limits.max_buffered_bytes, 1, kTebibyte);
  section.read("idle_timeout_ms", limits.idle_timeout, 0);
  section.read("keepalive_ms", limits.keepalive, 0);
  section.read("drain_ms", limits.drain, 0);
  section.read("stop_timeout_ms", limits.stop_timeout, 0);
}

void read_log(const Section& section, const fs::path& folder, LogSettings& log) {
  if (const auto path = section.find("path")) {
    log.path = read_path(*path, folder);
    if (!log.path.has_filename()) path->fail("this is a folder; add a file name such as app.log");
  }
  section.read("level", log.level, keys::kLevels, "a log level");
  section.read("max_bytes", log.max_bytes, 100, kTebibyte);
  section.read("max_files", log.max_files, 1, 1000);
}

std::optional<std::string> read_token(const Section& auth) {
  const auto value = auth.find("token");
  if (!value || value->node().kind == Kind::null) return std::nullopt;
  const std::string& token = value->text();
  if (token.empty()) value->fail("the token is empty; write null for no token");
  if (token == keys::kHidden) value->fail("this is the mask that check prints; write the token");
  if (has_controls(token) || core::trim(token) != token) {
    value->fail(
        "the token must not start or end with a space, or hold control characters; double any "
        "backslash");
  }
  return token;
}

std::vector<std::string> read_command(const Value& list, const fs::path& folder) {
  if (list.node().kind != Kind::list || list.node().children.empty()) {
    list.fail(R"(must be a list of the program and its arguments, such as ["sort", "-r"])");
  }
  std::vector<std::string> command;
  for (const Value& word : list.items()) {
    command.push_back(command.empty() ? read_program(word, folder) : read_argument(word));
  }
  return command;
}

std::map<std::string, std::string> read_environment(const Value& object) {
  std::map<std::string, std::string> env;
  for (const Value& variable : object.cased_members()) {
    const std::string& name = variable.key();
    if (name.empty() || has_controls(name) || name.find('=') != std::string::npos) {
      variable.fail("a variable's name must not be empty, or hold = or control characters");
    }
    const Node& node = variable.node();
    const bool literal = node.kind == Kind::number || node.kind == Kind::boolean;
    env[name] = literal ? node.text : read_argument(variable);
  }
  return env;
}

JobSettings read_job(const Value& object, const fs::path& folder, const Settings& settings) {
  const Section section(object, keys::kJob);
  JobSettings job;
  const auto command = section.find("command");
  if (!command) object.fail(R"(a job needs a "command", such as ["sort", "-r"])");
  job.command = read_command(*command, folder);

  if (const auto pool = section.find("pool")) {
    job.pool = read_pool_name(*pool, settings);
  } else if (settings.routes.contains("RUN")) {
    job.pool = settings.routes.at("RUN");
  }
  section.read("timeout_ms", job.timeout, 1);
  section.read("max_output_bytes", job.max_output_bytes, 1, kGibibyte);
  section.read("max_concurrent", job.max_concurrent, 1, kMaxWorkers);
  const auto cwd = section.find("cwd");
  job.cwd = cwd ? read_path(*cwd, folder) : folder;
  if (const auto env = section.find("env")) job.env = read_environment(*env);
  return job;
}

void read_jobs(const Value& object, const fs::path& folder, const Verbs& verbs,
               Settings& settings) {
  for (const Value& job : object.members()) {
    if (std::ranges::count(verbs, "RUN") == 0) job.fail("this program runs no jobs; remove it");
    const std::string name = read_name(job);
    if (name.find(' ') != std::string::npos) job.fail("a job's name must be one word; use - or _");
    settings.jobs[name] = read_job(job, folder, settings);
  }
}

void collect_app_values(const Value& value, const std::string& path, AppSettings& app) {
  const std::string prefix = path.empty() ? path : path + '.';
  if (value.node().kind == Kind::object) {
    for (const Value& member : value.cased_members()) {
      collect_app_values(member, prefix + member.key(), app);
    }
  } else if (value.node().kind == Kind::list) {
    std::size_t index = 0;
    for (const Value& item : value.items()) {
      collect_app_values(item, prefix + std::to_string(index++), app);
    }
  } else if (value.node().kind != Kind::null) {
    app.values[path] = value.node().text;
  }
}

void read_app(const Value& object, AppSettings& app) {
  for (const Value& member : object.cased_members()) collect_app_values(member, member.key(), app);
  app.json = compact_json(object.node());
}

}  // namespace

Settings defaults(const fs::path& folder) {
  Settings settings;
  settings.log.path = (folder / settings.log.path).lexically_normal();
  settings.app.folder = folder;
  return settings;
}

Settings parse(std::string_view text, const fs::path& file, const Verbs& verbs) {
  const std::string file_name = core::to_utf8(file);
  const fs::path folder = file.parent_path();
  const Node root = parse_document(text, file_name);
  const Section top(Value(root, file_name), keys::kTop);

  // Each section comes after those that it refers to.
  Settings settings = defaults(folder);
  if (const auto pools = top.find("pools")) {
    for (const Value& pool : pools->members()) settings.pools[read_name(pool)] = read_pool(pool);
  }
  if (const auto routes = top.find("routes")) read_routes(*routes, verbs, settings);
  if (const auto limits = top.find("limits"))
    read_limits({*limits, keys::kLimits}, settings.limits);
  if (const auto log = top.find("log")) read_log({*log, keys::kLog}, folder, settings.log);
  if (const auto auth = top.find("auth")) settings.token = read_token({*auth, keys::kAuth});
  if (const auto jobs = top.find("jobs")) read_jobs(*jobs, folder, verbs, settings);
  if (const auto app = top.find("app")) read_app(*app, settings.app);
  if (const auto list = top.find("listeners")) {
    settings.listeners = read_listeners(*list, verbs, !settings.jobs.empty() && !settings.token);
  }
  return settings;
}

Settings load(const fs::path& file, const Verbs& verbs) {
  const std::string prefix = core::to_utf8(file) + ": ";
  std::error_code unknown;
  if (fs::is_directory(file, unknown)) throw Error(prefix + "this is a folder; name a file in it");
  if (fs::file_size(file, unknown) > kMaxFileBytes && !unknown) throw Error(prefix + kSizeAdvice);
  try {
    return parse(read_text(file, kMaxFileBytes), file, verbs);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::illegal_byte_sequence) throw Error(prefix + kEncodingAdvice);
    const bool denied = error.code() == std::errc::permission_denied;
    throw Error(prefix + "cannot read the file: " + error.code().message() +
                (denied ? "; use an account that may read it, such as an elevated prompt or root"
                        : "; check the path"));
  }
}

}  // namespace tidepool::config
