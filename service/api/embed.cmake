tidepool_embed(tidepool_service service::openapi_base api/openapi.json)
