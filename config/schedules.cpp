#include "config/schedules.h"

#include <algorithm>
#include <stdexcept>

#include "config/cron.h"
#include "config/object.h"
#include "config/params.h"
#include "core/format.h"
#include "core/text.h"
#include "core/url.h"

namespace tidepool::config {
namespace {

std::string read_cron(const Value& value) {
  try {
    [[maybe_unused]] const Cron checked(value.text());
  } catch (const std::invalid_argument& error) {
    value.fail(error.what());
  }
  return std::string(core::trim(value.text()));
}

// In the order of their names, so that a schedule is the same however the file orders them.
std::string read_scheduled_params(const Value& schedule, const Context& in, JobSettings& job) {
  const auto given = schedule.find("params");
  std::vector<std::string_view> names;
  names.reserve(job.params.size());
  for (const auto& entry : job.params) names.emplace_back(entry.first);
  if (given) given->require_keys_among(names, {});

  std::string query;
  for (const auto& [name, param] : job.params) {
    const auto value = given ? given->find(name) : std::nullopt;
    const auto texts = value ? read_values(*value, in, param) : std::vector<std::string>();
    if (texts.empty() && param.required) {
      schedule.fail(fmt::format(
          R"(the param "{0}" is required; write as in [{{ "cron": "0 2 * * *", "params": {{ "{0}": )"
          R"(... }} }}], or give it a default)",
          name));
    }
    for (const std::string& text : texts) {
      core::add_query_field(query, name, text);
      if (param.secret) job.secrets.push_back(text);
    }
  }
  return query;
}

void read_one_schedule(const Value& value, const Context& in, JobSettings& job) {
  std::optional<Value> cron = value;
  if (value.node().kind == Node::Kind::object) {
    value.require_keys_among(words("cron", "params"), in.homes);
    cron = value.find("cron");
  }
  if (!cron) value.fail(R"(a schedule needs a "cron", such as "0 2 * * mon-fri")");
  const Schedule schedule{read_cron(*cron), read_scheduled_params(value, in, job)};
  if (std::ranges::count(job.schedules, schedule) > 0) {
    value.fail("this schedule is repeated; keep only one");
  }
  job.schedules.push_back(schedule);
}

void read_schedules(const Value& value, const Context& in, JobSettings& job) {
  const bool is_list = value.node().kind == Node::Kind::list;
  for (const Value& one : is_list ? value.items() : std::vector{value}) {
    read_one_schedule(one, in, job);
  }
}

Node show_scheduled_params(std::string_view query, const Params& params) {
  Node object = Node::object();
  object.confidential = true;
  while (const auto field = core::take_query_field(query)) {
    if (params.at(field->name).list) {
      if (!object.find(field->name)) object.set(field->name, Node::list());
      object.children.back().children.push_back(Node::string(field->value));
    } else {
      object.set(field->name, Node::string(field->value));
    }
  }
  return object;
}

std::optional<Node> show_schedules(const JobSettings& job) {
  if (job.schedules.empty()) return std::nullopt;
  Node list = Node::list();
  for (const Schedule& one : job.schedules) {
    Node& entry = list.children.emplace_back(Node::object().set("cron", Node::string(one.cron)));
    if (!one.params.empty()) entry.set("params", show_scheduled_params(one.params, job.params));
  }
  return list;
}

std::optional<std::string> why_it_cannot_start(const std::string& name, const Settings& settings) {
  const auto job = settings.jobs.find(name);
  if (job == settings.jobs.end()) return "there is no job " + shown(name) + "; correct the name";
  for (const auto& [param_name, param] : job->second.params) {
    if (!param.required) continue;
    return fmt::format("{} requires the param {}, and would get none; give that a default",
                       shown(name), shown(param_name));
  }
  if (job->second.reads_stdin.value_or(true)) return std::nullopt;
  return shown(name) + R"( gets the failed run as its input; remove its "stdin": false)";
}

}  // namespace

Type<JobSettings> schedule() {
  Node one = object_schema();
  add_property(one, "cron", "Minute, hour, day of the month, month and day of the week.",
               text().schema, true, std::nullopt);
  add_property(one, "params", "The values that its runs get, by name.",
               Node::object().set("type", Node::string("object")), false, std::nullopt);
  one = or_type(one, "string");
  return {read_schedules, show_schedules, or_type(one, "array").set("items", one)};
}

std::string read_on_failure(const Value& value, const Context& /*in*/) {
  const std::string_view name = core::trim(value.text());
  if (name.empty()) value.fail("name the job to start, or remove the key");
  return core::to_lower(name);
}

void check_on_failure_jobs(const Value& config, const Context& /*in*/, const Settings& settings) {
  const auto jobs = config.find("jobs");
  if (!jobs) return;
  for (const Value& job : jobs->members()) {
    const auto key = job.find("on_failure");
    const std::string& name = settings.jobs.at(core::to_lower(job.key())).on_failure;
    if (!key || (settings.job_folder && !settings.jobs.contains(name))) continue;
    if (const auto fault = why_it_cannot_start(name, settings)) key->fail(*fault);
  }
}

std::vector<std::string> on_failure_warnings(const Settings& settings) {
  std::vector<std::string> warnings;
  for (const auto& [name, job] : settings.jobs) {
    if (job.on_failure.empty() || settings.missing_jobs.contains(job.on_failure)) continue;
    auto fault = why_it_cannot_start(job.on_failure, settings);
    if (!fault && !settings.jobs.at(job.on_failure).on_failure.empty()) {
      fault = fmt::format(
          "the on_failure of {} is not followed from here, since a run that a "
          "failure started never starts another",
          shown(job.on_failure));
    }
    if (fault) warnings.push_back(fmt::format("jobs.{}.on_failure: {}", name, *fault));
  }
  return warnings;
}

}  // namespace tidepool::config
