export { type DevicePlugin, loadDevicePlugin } from './plugin/load.js';
