// Drives the server with Microsoft's JavaScript SDK.
// Usage: node sdk.cjs CHECK CONNECTION_STRING, against a new queue named "q".
const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const { ServiceBusAdministrationClient, ServiceBusClient } = require("@azure/service-bus");

const [name, connectionString] = process.argv.slice(2);
const client = new ServiceBusClient(connectionString, { retryOptions: { maxRetries: 0 } });
const sender = client.createSender("q");
const manual = { maxAutoLockRenewalDurationInMs: 0 };
const receiver = (options) => client.createReceiver("q", { ...manual, ...options });
const bodies = (messages) => messages.map((m) => m.body);

async function expect(from, body, earlierDeliveries) {
  const [message] = await from.receiveMessages(1, { maxWaitTimeInMs: 30_000 });
  assert.deepEqual([message?.body, message?.deliveryCount], [body, earlierDeliveries]);
  return message;
}

// The SDK ends an unfilled receive by draining the link.
async function expectNothing(from) {
  assert.deepEqual(await from.receiveMessages(5, { maxWaitTimeInMs: 100 }), []);
}

const checks = {
  async settle() {
    const sent = { body: { n: 1 }, messageId: "id", subject: "s", applicationProperties: { a: 1.5, b: "two" } };
    await sender.sendMessages(sent);
    const r = receiver();
    const first = await expect(r, sent.body, 0);
    for (const key of Object.keys(sent)) assert.deepEqual(first[key], sent[key]);
    assert.equal(first.sequenceNumber.toNumber(), 1);
    await r.abandonMessage(first);
    await r.completeMessage(await expect(r, sent.body, 1));
    await expectNothing(r);
    assert.deepEqual(await r.peekMessages(1), []);
  },

  // Far more than one grant of credit, and than the SDK's session window.
  async batches() {
    const all = Array.from({ length: 3000 }, (_, i) => i);
    for (let i = 0; i < all.length; i += 500) {
      const batch = await sender.createMessageBatch();
      for (const body of all.slice(i, i + 500)) assert.ok(batch.tryAddMessage({ body }));
      await sender.sendMessages(batch);
    }
    const r = receiver({ receiveMode: "receiveAndDelete" });
    assert.deepEqual(bodies(await r.peekMessages(3)), [0, 1, 2]);
    const got = [];
    while (got.length < all.length) got.push(...bodies(await r.receiveMessages(Math.min(700, all.length - got.length), { maxWaitTimeInMs: 30_000 })));
    assert.deepEqual(got, all);
  },

  async big() {
    const body = "0123456789".repeat(25_000);
    await sender.sendMessages({ body });
    await expect(receiver(), body, 0);
  },

  async subscribe() {
    await sender.sendMessages([{ body: "a" }, { body: "b" }]);
    const r = receiver();
    const got = [];
    await new Promise((resolve, reject) => {
      r.subscribe({
        async processMessage(m) {
          await r.completeMessage(m);
          if (got.push(m.body) === 2) resolve();
        },
        processError: async ({ error }) => reject(error),
      }, { autoCompleteMessages: false });
    });
    assert.deepEqual(got, ["a", "b"]);
  },

  async renew() {
    await sender.sendMessages({ body: "a" });
    const r = receiver();
    const message = await expect(r, "a", 0);
    const before = message.lockedUntilUtc;
    await sleep(10);
    assert.ok((await r.renewMessageLock(message)) > before);
    await r.completeMessage(message);
  },

  async expiry() {
    await sender.sendMessages({ body: "a" });
    const r = receiver();
    const stale = await expect(r, "a", 0);
    await expect(receiver(), "a", 1);
    await assert.rejects(r.renewMessageLock(stale), { code: "MessageLockLost" });
    await assert.rejects(r.completeMessage(stale), { code: "MessageLockLost" });
  },

  async deadLetters() {
    await sender.sendMessages([{ body: "worn out" }, { body: "poison" }]);
    const r = receiver();
    await r.abandonMessage(await expect(r, "worn out", 0));
    await r.deadLetterMessage(await expect(r, "poison", 0), { deadLetterReason: "bad", deadLetterErrorDescription: "very" });
    const dead = receiver({ subQueueType: "deadLetter" });
    assert.equal((await expect(dead, "worn out", 1)).deadLetterReason, "MaxDeliveryCountExceeded");
    const poison = await expect(dead, "poison", 1);
    assert.deepEqual([poison.deadLetterReason, poison.deadLetterErrorDescription], ["bad", "very"]);
    await dead.completeMessage(poison);
  },

  async deduplication() {
    for (const [messageId, body] of [["a", 1], ["b", 2], ["a", 3]]) await sender.sendMessages({ messageId, body });
    assert.deepEqual(bodies(await receiver().peekMessages(5)), [1, 2]);
  },

  async sessions() {
    await sender.sendMessages([{ sessionId: "x", body: "x1" }, { sessionId: "x", body: "x2" }]);
    await sender.sendMessages({ sessionId: "y", body: "y1" });
    const x = await client.acceptNextSession("q", manual);
    assert.equal(x.sessionId, "x");
    const before = x.sessionLockedUntilUtc;
    assert.ok(before > Date.now() && before <= Date.now() + 60_000);
    await assert.rejects(client.acceptSession("q", "x", manual), { code: "SessionCannotBeLocked" });
    assert.deepEqual(bodies(await x.peekMessages(5)), ["x1", "x2"]);
    await x.abandonMessage(await expect(x, "x1", 0));
    await x.completeMessage(await expect(x, "x1", 1));
    await x.completeMessage(await expect(x, "x2", 0));
    await expectNothing(x);
    assert.ok((await x.renewSessionLock()) > before);
    await x.close();
    await expect(await client.acceptSession("q", "y", manual), "y1", 0);
  },

  async administration() {
    const admin = new ServiceBusAdministrationClient(connectionString, { retryOptions: { maxRetries: 0 } });
    assert.equal(await admin.queueExists("made"), false);
    const made = await admin.createQueue("made", { lockDuration: "PT7S" });
    assert.deepEqual([made.name, made.lockDuration, made.maxDeliveryCount], ["made", "PT7S", 10]);
    assert.equal((await admin.updateQueue({ ...made, maxDeliveryCount: 3 })).maxDeliveryCount, 3);
    await client.createSender("made").sendMessages({ body: "a" });
    assert.equal((await admin.getQueueRuntimeProperties("made")).activeMessageCount, 1);
    const pages = [];
    for await (const page of admin.listQueues().byPage({ maxPageSize: 1 })) pages.push(page.map((q) => q.name));
    assert.deepEqual(pages, [["made"], ["q"]]);
    await admin.deleteQueue("made");
    assert.equal(await admin.queueExists("made"), false);
  },

  async missingQueue() {
    await assert.rejects(client.createSender("other").sendMessages({ body: "a" }), { code: "MessagingEntityNotFound" });
  },
};

checks[name]().then(() => client.close()).then(
  () => console.log("passed"),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);
