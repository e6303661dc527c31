export const words = (text) => text.match(/\S+/g) ?? [];
