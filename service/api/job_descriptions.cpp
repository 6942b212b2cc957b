#include "service/api/job_descriptions.h"

#include <nlohmann/json.hpp>

#include "core/text.h"
#include "core/url.h"
#include "service/api/openapi_base.h"

namespace tidepool::service {
namespace {

using config::JobSettings;
using config::Param;
using Json = nlohmann::ordered_json;

// A value that the param has accepted, in JSON's type for it.
Json typed(const Param& param, const std::string& value) {
  if (param.type == Param::Type::flag) return value == "true";
  const auto number = core::parse_number<std::int64_t>(value);
  return param.type == Param::Type::integer && number ? Json(*number) : Json(value);
}

// The two formats have different words for the same rules.
struct Words {
  const char *min, *max, *choices;
};

Json rules_of(const Param& param, std::string_view type, Words words) {
  Json rules{{"type", type}};
  if (param.min) rules[words.min] = *param.min;
  if (param.max) rules[words.max] = *param.max;
  for (const std::string& choice : param.choices) {
    rules[words.choices].push_back(typed(param, choice));
  }
  if (param.default_value) rules["default"] = typed(param, *param.default_value);
  return rules;
}

Json parameter(const std::string& name, const Param& param) {
  constexpr std::array<std::string_view, 4> kTypes{"string", "string", "integer", "boolean"};
  const std::string_view type = kTypes[static_cast<std::size_t>(param.type)];
  return {{"name", name},
          {"in", "query"},
          {"description", param.description.empty() ? param.what_it_accepts() : param.description},
          {"required", param.required},
          {"schema", rules_of(param, type, {"minimum", "maximum", "enum"})}};
}

Json reference(const std::string& component) { return {{"$ref", "#/components/" + component}}; }

Json operation(const std::string& id, const JobSettings& job) {
  Json operation{{"operationId", id}, {"summary", job.description}, {"parameters", Json::array()}};
  for (const auto& [name, param] : job.params) {
    operation["parameters"].push_back(parameter(name, param));
  }
  operation["parameters"].push_back(reference("parameters/Prefer"));
  operation["parameters"].push_back(reference("parameters/IdempotencyKey"));
  Json& responses = operation["responses"];
  if (!job.detach) {
    responses["200"]["description"] = "The job's standard output";
    responses["200"]["headers"]["Tidepool-Run"] = reference("headers/Run");
    responses["200"]["content"][job.content_type] = Json::object();
  }
  responses["202"] = reference("responses/Started");
  responses["default"] = reference("responses/Problem");
  return operation;
}

}  // namespace

std::string job_list(const OfferedJobs& jobs) {
  Json list = Json::array();
  for (const auto* entry : jobs) {
    const auto& [name, job] = *entry;
    Json params = Json::object();
    for (const auto& [param_name, param] : job.params) {
      const std::string_view type = config::kParamTypeNames[static_cast<std::size_t>(param.type)];
      Json& rules = params[param_name] = rules_of(param, type, {"min", "max", "choices"});
      rules["required"] = param.required;
      rules["description"] = param.description;
    }
    list.push_back({{"name", name},
                    {"description", job.description},
                    {"params", std::move(params)},
                    {"content_type", job.content_type},
                    {"get", job.get},
                    {"detach", job.detach}});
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
    path["post"] = operation("run_" + name, job);
    path["post"]["requestBody"] = reference("requestBodies/Input");
    if (job.get) path["get"] = operation("get_" + name, job);
  }
  return document.dump();
}

}  // namespace tidepool::service
