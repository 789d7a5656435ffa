// The least of a Lambda runtime: it loads a bundle, and calls its handler with each event that the parent sends.
const { handler } = await import(process.argv[2]);

process.on('message', async ({ event, remainingMs }) => {
  const end = Date.now() + remainingMs;
  try {
    process.send({
      result: await handler(event, { functionName: 'test', getRemainingTimeInMillis: () => end - Date.now() }),
    });
  } catch (error) {
    process.send({ error: error.message });
  }
});
process.on('disconnect', () => process.exit());
process.send('ready');
