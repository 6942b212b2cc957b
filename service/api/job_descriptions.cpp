#include "service/api/job_descriptions.h"

#include <array>
#include <nlohmann/json.hpp>

#include "core/url.h"
#include "core/utc.h"
#include "service/api/openapi_base.h"

namespace tidepool::service {
namespace {

using config::JobSettings;
using config::Param;
using Json = nlohmann::ordered_json;

// The two formats have different words for the same rules.
struct Words {
  const char *min, *max, *choices;
};

// For one value, so also for each of a list's.
void add_rules(Json& rules, const Param& param, Words words) {
  if (param.min) rules[words.min] = Json::parse(config::number_text(*param.min));
  if (param.max) rules[words.max] = Json::parse(config::number_text(*param.max));
  for (const std::string& choice : param.choices) {
    rules[words.choices].push_back(Json::parse(param.json_of(choice)));
  }
}

void add_default(Json& rules, const Param& param) {
  const std::vector<std::string> values = param.defaults();
  if (!values.empty()) rules["default"] = Json::parse(param.json_of(values));
}

Json listed_param(const Param& param) {
  Json listed{{"type", config::kParamTypeNames[static_cast<std::size_t>(param.type)]}};
  add_rules(listed, param, {"min", "max", "choices"});
  add_default(listed, param);
  listed.update({{"required", param.required},
                 {"description", param.description},
                 {"list", param.list},
                 {"secret", param.secret}});
  return listed;
}

// In the order of the command, which a form can follow. Any that it does not name come last.
Json listed_params(const JobSettings& job) {
  Json params = Json::object();
  for (const std::string& word : job.command) {
    for (const config::Piece& piece : config::pieces_of(word, job.params)) {
      if (piece.param) params[piece.param->first] = nullptr;
    }
  }
  for (const auto& [name, param] : job.params) params[name] = listed_param(param);
  return params;
}

Json listed_schedule(const ScheduleStats& schedule) {
  const auto time = [](const auto& when) { return when ? Json(core::utc_text(*when)) : Json(); };
  return {{"cron", schedule.cron},
          {"next", time(schedule.next)},
          {"last_due", time(schedule.last_due)},
          {"last_state", schedule.last_state.empty() ? Json() : Json(schedule.last_state)},
          {"last_skipped", time(schedule.last_skipped)}};
}

Json schema_of(const Param& param) {
  constexpr std::array<std::string_view, config::kParamTypeNames.size()> kTypes{
      "string", "string", "integer", "boolean", "number", "string", "string"};
  Json schema{{"type", kTypes[static_cast<std::size_t>(param.type)]}};
  if (param.secret) schema["format"] = "password";
  if (param.type == Param::Type::date) schema["format"] = "date";
  if (param.type == Param::Type::file) schema["format"] = "binary";
  add_rules(schema, param, {"minimum", "maximum", "enum"});
  if (param.list) schema = Json{{"type", "array"}, {"items", schema}};
  add_default(schema, param);
  return schema;
}

std::string description_of(const Param& param) {
  return param.description.empty() ? param.what_it_accepts() : param.description;
}

// For a job that reads no input.
Json body_of_params(const config::Params& params) {
  Json schema{{"type", "object"}, {"properties", Json::object()}};
  bool has_file = false;
  for (const auto& [name, param] : params) {
    Json& property = schema["properties"][name] = schema_of(param);
    property["description"] = description_of(param);
    if (param.required) schema["required"].push_back(name);
    has_file |= param.type == Param::Type::file;
  }
  Json body{{"required", schema.contains("required")}};
  if (!has_file) {
    body["content"]["application/json"]["schema"] = schema;
    body["content"]["application/x-www-form-urlencoded"]["schema"] = schema;
  }
  body["content"]["multipart/form-data"]["schema"] = schema;
  return body;
}

Json reference(const std::string& component) { return {{"$ref", "#/components/" + component}}; }

Json operation(const std::string& id, const JobSettings& job, bool params_are_in_query) {
  Json operation{{"operationId", id}, {"summary", job.description}, {"parameters", Json::array()}};
  for (const auto& [name, param] : job.params) {
    if (!params_are_in_query || param.type == Param::Type::file) continue;
    operation["parameters"].push_back({{"name", name},
                                       {"in", "query"},
                                       {"description", description_of(param)},
                                       {"required", param.required},
                                       {"schema", schema_of(param)}});
  }
  operation["parameters"].push_back(reference("parameters/Prefer"));
  operation["parameters"].push_back(reference("parameters/IdempotencyKey"));
  Json& responses = operation["responses"];
  if (!job.detach) {
    responses["200"]["description"] = job.reply.empty() ? "The job's standard output" : job.reply;
    responses["200"]["headers"]["Tidepool-Run"] = reference("headers/Run");
    responses["200"]["content"][job.content_type] = Json::object();
  }
  for (const auto& [exit_code, status] : job.exit_codes) {
    if (status != 200) responses[std::to_string(status)]["description"] = "The job's own answer";
  }
  responses["202"] = reference("responses/Started");
  responses["default"] = reference("responses/Problem");
  return operation;
}

}  // namespace

std::string job_list(const OfferedJobs& jobs, const Runs& runs, std::uint64_t usual_limit) {
  Json list = Json::array();
  for (const auto* entry : jobs) {
    const auto& [name, job] = *entry;
    Json schedules = Json::array();
    for (const ScheduleStats& schedule : runs.schedules(name)) {
      schedules.push_back(listed_schedule(schedule));
    }
    list.push_back({{"name", name},
                    {"description", job.description},
                    {"params", listed_params(job)},
                    {"content_type", job.content_type},
                    {"get", job.get},
                    {"detach", job.detach},
                    {"stdin", job.reads_stdin ? Json(*job.reads_stdin) : Json()},
                    {"max_input_bytes", job.max_input_bytes.value_or(usual_limit)},
                    {"reply", job.reply.empty() ? Json() : Json(job.reply)},
                    {"history", job.history || job.has_out_folder},
                    {"schedules", std::move(schedules)}});
  }
  return list.dump();
}

std::string openapi(const OfferedJobs& jobs) {
  static const Json base = Json::parse(openapi_base());
  Json document = base;
  document["info"]["version"] = TIDEPOOL_VERSION;
  for (const auto* entry : jobs) {
    const auto& [name, job] = *entry;
    Json& path = document["paths"]["/jobs/" + core::percent_encoded(name)];
    const bool takes_input = job.reads_stdin.value_or(true);
    path["post"] = operation("run_" + name, job, takes_input);
    path["post"]["requestBody"] =
        takes_input ? reference("requestBodies/Input") : body_of_params(job.params);
    if (job.get) path["get"] = operation("get_" + name, job, true);
  }
  return document.dump();
}

}  // namespace tidepool::service
