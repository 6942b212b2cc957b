#include "config/media_type.h"

#include <map>

#include "config/job_interpreter.h"
#include "config/job_settings.h"

namespace tidepool::config {

std::string media_type_of(std::string_view file_name) {
  static const std::map<std::string_view, std::string_view> types = {
      {".bmp", "image/bmp"},
      {".csv", "text/csv; charset=utf-8"},
      {".doc", "application/msword"},
      {".docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"},
      {".gif", "image/gif"},
      {".gz", "application/gzip"},
      {".htm", "text/html; charset=utf-8"},
      {".html", "text/html; charset=utf-8"},
      {".ics", "text/calendar; charset=utf-8"},
      {".jpeg", "image/jpeg"},
      {".jpg", "image/jpeg"},
      {".json", "application/json; charset=utf-8"},
      {".log", kPlainText},
      {".md", "text/markdown; charset=utf-8"},
      {".mp3", "audio/mpeg"},
      {".mp4", "video/mp4"},
      {".ods", "application/vnd.oasis.opendocument.spreadsheet"},
      {".odt", "application/vnd.oasis.opendocument.text"},
      {".parquet", "application/vnd.apache.parquet"},
      {".pdf", "application/pdf"},
      {".png", "image/png"},
      {".pptx", "application/vnd.openxmlformats-officedocument.presentationml.presentation"},
      {".svg", "image/svg+xml"},
      {".tar", "application/x-tar"},
      {".tif", "image/tiff"},
      {".tiff", "image/tiff"},
      {".tsv", "text/tab-separated-values; charset=utf-8"},
      {".txt", kPlainText},
      {".wav", "audio/wav"},
      {".webp", "image/webp"},
      {".xls", "application/vnd.ms-excel"},
      {".xlsm", "application/vnd.ms-excel.sheet.macroEnabled.12"},
      {".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
      {".xml", "application/xml"},
      {".yaml", "application/yaml"},
      {".yml", "application/yaml"},
      {".zip", "application/zip"},
  };
  const auto type = types.find(extension_of(file_name));
  return std::string(type == types.end() ? "application/octet-stream" : type->second);
}

}  // namespace tidepool::config
