R"html(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Status</title>

<header>
  <h1 id="name"></h1>
  <span id="state"></span>
  <span id="summary"></span>
  <nav><a href="stats">stats</a> <a href="metrics">metrics</a></nav>
</header>
<p id="notice" class="banner" role="alert"></p>
<p id="reload-error" class="banner" role="alert"></p>
<p id="store-error" class="banner" role="alert"></p>
<p id="certificates" class="banner" role="alert"></p>
<noscript><p class="banner">The charts need JavaScript. The figures are also at /stats.</p></noscript>
<main id="pools"></main>

<template id="pool">
  <section>
    <h2></h2>
    <p class="totals"></p>
    <div class="charts"></div>
    <h3>Tuner decisions</h3>
    <ol class="decisions"></ol>
  </section>
</template>

<template id="chart">
  <figure>
    <figcaption><h3></h3></figcaption>
    <div class="plot">
      <div class="y-axis"><span></span><span></span><span>0</span></div>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img">
        <path class="grid" d="M0 0H100M0 50H100M0 100H100"/>
      </svg>
      <div class="x-axis"><span></span><span>now</span></div>
    </div>
  </figure>
</template>
)html"
