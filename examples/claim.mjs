// SPDX-License-Identifier: GPL-2.0
// Prints the URLs of its input that nobody has claimed. All claims run at once, on one descriptor.
import { open } from "node:fs/promises";
import { text } from "node:stream/consumers";

const seen = await open("/dev/bloom-urls", "w");

async function isNew(url) {
  try {
    await seen.write(`!${url}\n`);
    return true;
  } catch (error) {
    if (error.code === "EEXIST") return false;
    throw error;
  }
}

const urls = (await text(process.stdin)).split(/\r?\n/).filter((url) => url);
await Promise.allSettled(
  urls.map(async (url) => {
    if (await isNew(url)) console.log(url);
  }),
).then((results) => {
  // Only now, so that every URL that was won has been printed.
  const failure = results.find((result) => result.status === "rejected");
  if (failure) {
    console.error(failure.reason.message);
    process.exitCode = 2;
  }
});
await seen.close();
