// checker verify --broker sqs -- node sqs.js
const { Consumer } = require("sqs-consumer");
const charge = require("./charge");

const consumer = Consumer.create({
  queueUrl: process.env.QUEUE_URL,
  // The message that the handler returns is the one that is deleted.
  handleMessage: async (message) => {
    await charge(JSON.parse(message.Body));
    return message;
  },
});
consumer.on("error", console.error);
consumer.on("processing_error", console.error);
consumer.start();
