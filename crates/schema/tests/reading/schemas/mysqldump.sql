/*M!999999\- enable the sandbox mode */
-- MariaDB dump 10.19
/*!40101 SET NAMES utf8mb4 */;
USE `shop_test`;

DROP TABLE IF EXISTS `orders`;
CREATE TABLE `orders` (
  `id` int NOT NULL AUTO_INCREMENT,
  `key` varchar(20) DEFAULT NULL,
  `gift` tinyint(1) NOT NULL COMMENT 'It''s wrapped',
  `status` enum('open','paid'),
  PRIMARY KEY (`id`),
  KEY `by_status` (`status`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;

/*!50001 CREATE VIEW `recent` AS SELECT 1 AS `id`*/;
/*!50001 DROP VIEW IF EXISTS `recent`*/;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 DEFINER=`app`@`%` SQL SECURITY DEFINER */
/*!50001 VIEW `recent` AS select `id` from `orders` */;
