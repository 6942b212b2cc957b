// A runner for "warm": "custom". Put your own work in handle(), and configure it as:
//
//   "shout": { "command": ["node", "jobs/custom-runner.js", "{greeting}"], "warm": "custom",
//              "params": { "greeting": {} } }
"use strict";
const fs = require("fs");

const CHANNEL = 0;
const OUTPUT = 1;
const ERRORS = 2;

function handle(args, variables, input) {
  if (input.length === 0) throw new Error("send some text");
  write(OUTPUT, `${args[0]}, ${input.toString().toUpperCase()}`);
}

// Unlike console.log, this has finished writing when it returns.
function write(descriptor, text) {
  fs.writeFileSync(descriptor, text);
}

// Exits when the server closes the channel.
function read(size) {
  const bytes = Buffer.alloc(size);
  for (let have = 0; have < size;) {
    const count = fs.readSync(CHANNEL, bytes, have, size - have);
    if (count === 0) process.exit(0);
    have += count;
  }
  return bytes;
}

function readLine() {
  let line = "";
  while (!line.endsWith("\n")) line += read(1).toString();
  return line;
}

function strings(bytes) {
  return bytes.toString().split("\0").slice(0, -1);
}

write(CHANNEL, "ready\n");
for (;;) {
  const [args, variables, input] = readLine().split(" ").slice(1).map(Number).map(read);
  let code = 0;
  try {
    handle(strings(args), strings(variables), input);
  } catch (error) {
    write(ERRORS, error.message);
    code = 1;
  }
  write(CHANNEL, `done ${code}\n`);
}
