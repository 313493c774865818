// checker verify --broker servicebus -- node servicebus.js
const { ServiceBusClient } = require("@azure/service-bus");
const charge = require("./charge");

const client = new ServiceBusClient(process.env.SERVICEBUS_CONNECTION_STRING);
// The SDK completes a message when the handler returns, and abandons it when it throws.
client.createReceiver(process.env.QUEUE_NAME).subscribe({
  processMessage: (message) => charge(message.body),
  processError: async ({ error }) => console.error(error),
});
