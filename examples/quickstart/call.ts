import { createVideoDeskClient } from "./generated/video-desk.js";

const desk = createVideoDeskClient();

const { text } = await desk.helloWorld("do it");
console.log(text);

// `quality: "8k"`, or `data.cent`, would not compile.
const { data } = await desk.quote({ minutes: 45, quality: "4k" });
console.log(`The quote is ${data.cents} cents, in ${data.days} days.`);
