foreach(file index.html page.css cards.js charts.js dom.js format.js jobs.js main.js pools.js)
  string(MAKE_C_IDENTIFIER ${file} name)
  tidepool_embed(tidepool_service page::${name} monitoring/page/${file})
endforeach()
