// Obeys the orders of the fence's tests, and answers each with a line.
const dgram = require("node:dgram"), fs = require("node:fs"), net = require("node:net"), readline = require("node:readline");

async function obey(verb, target) {
  const [host, port] = target.split(":");
  if (verb === "replace") {
    const file = await fs.promises.open(target + ".tmp", "w");
    await file.write("mark");
    await file.sync();
    await file.close();
    return fs.promises.rename(target + ".tmp", target);
  }
  return new Promise((resolve, reject) => {
    if (verb === "tcp" || verb === "unix") {
      const socket = net.connect(verb === "tcp" ? { host, port } : { path: target }, () => resolve(socket.destroy()));
      return socket.on("error", reject);
    }
    const socket = dgram.createSocket("udp4").on("error", reject);
    const done = (error) => socket.close(() => (error ? reject(error) : resolve()));
    if (verb === "sendto") socket.send("hello", +port, host, done);
    else socket.connect(+port, host, (error) => (error ? done(error) : socket.send("hello", done)));
  });
}

(async () => {
  for await (const line of readline.createInterface({ input: fs.createReadStream(process.argv.at(-1)) })) {
    console.log(await obey(...line.split(" ")).then(() => "ok", (error) => `error: ${error.message}`));
  }
})();
