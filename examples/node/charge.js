// Charges a payment once. Take out the Idempotency-Key, and it does not.
module.exports = async function charge(payment) {
  const response = await fetch(process.env.EFFECT_URL, {
    method: "POST",
    headers: { "Idempotency-Key": payment.id },
    body: JSON.stringify(payment),
    signal: AbortSignal.timeout(10_000),
  });
  await response.arrayBuffer();
  if (!response.ok) throw new Error(`the payment service answered ${response.status}`);
};
