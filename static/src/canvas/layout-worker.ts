import { layOut, type Plan } from "./layout";

addEventListener("message", ({ data }: MessageEvent<Plan>) => postMessage(layOut(data)));
