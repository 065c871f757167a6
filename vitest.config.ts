import { defineConfig } from "vitest/config";

const project = (name: string, include: string[], exclude: string[], seconds: number) => ({
  test: { name, include, exclude, testTimeout: seconds * 1000, hookTimeout: seconds * 1000 },
});

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      project("unit", ["test/**/*.test.ts"], ["test/agents/**", "test/slow/**", "test/windows/**"], 90),
      project("agents", ["test/agents/**/*.test.ts"], [], 600),
      project("slow", ["test/slow/**/*.test.ts"], [], 600),
      project("windows", ["test/windows/**/*.test.ts"], [], 600),
    ],
  },
});
