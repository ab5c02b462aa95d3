// The state that the page's views share.
export * from "./backups";
export * from "./links";
export * from "./open-checkpoint";
export * from "./opening";
export * from "./origins";
export * from "./problems";
export * from "./sources";
export * from "./stored";
export * from "./unsaved";
export * from "./workspace";
